"""The ways in and out: images, data sets, model files and signature stores."""
