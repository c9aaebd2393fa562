"""What a saved model remembers of its training file, so that it can score a raw one."""

import sys
from dataclasses import asdict, dataclass
from typing import Any

from tinygrad_lr.data.encoding import Feature, terms_of
from tinygrad_lr.data.images import MAX_SIDE, pixel_names


@dataclass(frozen=True)
class TableInputs:
    classes: list[str]  # the file's own labels for class 0 and class 1
    label: str
    features: list[Feature]
    unnamed_columns: int = 0  # how many columns the file had, if it had no header

    @property
    def terms(self) -> list[str]:
        return terms_of(self.features)


@dataclass(frozen=True)
class ImageInputs:
    classes: list[str]
    height: int
    width: int

    @property
    def terms(self) -> list[str]:
        return pixel_names(self.height, self.width)


Inputs = TableInputs | ImageInputs


def inputs_to_json(inputs: Inputs) -> dict[str, Any]:
    return {"kind": "images" if isinstance(inputs, ImageInputs) else "table", **asdict(inputs)}


def inputs_from_json(saved: Any) -> Inputs | None:
    """The inputs that `inputs_to_json` wrote, or None if anything about them is amiss."""
    match saved:
        case {"classes": classes} if not (_are_names(classes) and len(classes) == 2):
            return None
        case {"kind": "images", "classes": classes, "height": int(height), "width": int(width)}:
            fits = 0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE
            return ImageInputs(classes, height, width) if fits else None
        case {
            "kind": "table",
            "classes": classes,
            "label": str(label),
            "features": list(entries),
            "unnamed_columns": int(unnamed_columns),
        }:
            features = [feature for entry in entries if (feature := _feature_from_json(entry))]
            is_whole = len(features) == len(entries) and unnamed_columns >= 0
            return TableInputs(classes, label, features, unnamed_columns) if is_whole else None
    return None


def _feature_from_json(saved: Any) -> Feature | None:
    match saved:
        case {"name": str(name), "levels": None, "fill": fill, "unit": str(unit), "largest": largest}:
            is_whole = _is_number_or_null(fill) and _is_number_or_null(largest)
            return Feature(name, None, fill, unit, largest) if is_whole else None
        case {"name": str(name), "levels": levels, "fill": fill} if _are_names(levels):
            return Feature(name, levels, fill) if fill is None or fill in levels else None
    return None


def _is_number_or_null(value: Any) -> bool:
    return value is None or (isinstance(value, int | float) and abs(value) <= sys.float_info.max)


def _are_names(names: Any) -> bool:
    is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return is_text and 0 < len(names) == len(set(names))
