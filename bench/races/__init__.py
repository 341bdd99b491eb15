"""A module per stage. Each function under `@race` sets up one comparison."""
