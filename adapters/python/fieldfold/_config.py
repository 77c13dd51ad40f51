"""Writes a dict as JSON, which is YAML too, so that the library's one parser checks both."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from fieldfold._errors import Error, Status


def _plain(value: Any) -> object:
    if isinstance(value, np.generic | np.ndarray) and not isinstance(value, np.longdouble):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "__index__"):
        return int(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"it holds {value!r}, which is no number, text, list or dict")


def to_yaml(config: Mapping[str, Any]) -> str:
    try:
        text = json.dumps(config, default=_plain, ensure_ascii=False)
        text.encode()  # A lone surrogate has no UTF-8.
    except (TypeError, ValueError, RecursionError) as error:
        raise Error(f"configuration: {error}", Status.CONFIG) from None
    return text
