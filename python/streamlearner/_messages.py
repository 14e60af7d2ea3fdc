"""The lines that the command would show, as warnings and as a log."""

import inspect
import logging
import warnings


class DataWarning(UserWarning):
    """Something was left out of the data, or may be a mistake."""


def tell(text: str, is_warning: bool) -> None:
    if not is_warning:
        logging.getLogger("streamlearner").info("%s", text)
        return
    # The warning points at the user's own line.
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, DataWarning, stacklevel=level)
