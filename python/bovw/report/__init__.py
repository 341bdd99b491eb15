"""An evaluation as one HTML page that needs no other file and runs no script."""

try:
    import jinja2  # noqa: F401
except ImportError:
    raise ImportError(
        """a report needs Jinja2; in bovw's folder, run: pip install ".[report]\""""
    ) from None

from bovw.report.page import write_report

__all__ = ["write_report"]
