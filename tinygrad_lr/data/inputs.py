"""What a saved model remembers of its training file, so that it can score a raw one."""

from dataclasses import asdict, dataclass

from tinygrad_lr._json import (
    BadField,
    Json,
    distinct,
    field,
    is_count,
    is_number,
    is_object,
    is_text,
    list_of,
    null_or,
)
from tinygrad_lr.data.encoding import Feature, terms_of
from tinygrad_lr.data.images import MAX_SIDE, pixel_names


@dataclass(frozen=True)
class TableInputs:
    classes: list[str]  # the file's own labels, in the model's order
    label: str
    features: list[Feature]
    unnamed_columns: int = 0  # how many columns the file had, if it had no header
    decimal: str = "."  # the file's decimal mark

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


def inputs_to_json(inputs: Inputs) -> Json:
    return {"kind": "images" if isinstance(inputs, ImageInputs) else "table", **asdict(inputs)}


def inputs_from_json(saved: Json) -> Inputs:
    """The inputs that `inputs_to_json` wrote. If anything about them is amiss, it raises `BadField`."""
    classes = field(saved, "classes", distinct(is_text, at_least=2))
    if field(saved, "kind", lambda kind: kind in ("images", "table")) == "images":
        return ImageInputs(
            classes, int(field(saved, "height", _is_side)), int(field(saved, "width", _is_side))
        )
    return TableInputs(
        classes,
        label=field(saved, "label", is_text),
        features=list(map(_feature_from_json, field(saved, "features", list_of(is_object)))),
        unnamed_columns=int(field(saved, "unnamed_columns", is_count)),
        decimal=field({"decimal": ".", **saved}, "decimal", lambda mark: mark in (".", ",")),
    )


def inputs_of_model(saved: Json, names: list[str] | None, n: int, classes: int) -> Inputs:
    """The saved inputs, which must describe a model with these n terms and so many classes."""
    inputs = inputs_from_json(saved)
    if len(inputs.terms) != n or names not in (None, inputs.terms) or len(inputs.classes) != classes:
        raise BadField("its inputs do not describe its weights")
    return inputs


def _feature_from_json(saved: Json) -> Feature:
    name = field(saved, "name", is_text)
    if levels := field(saved, "levels", null_or(distinct(is_text, at_least=1))):
        return Feature(name, levels, field(saved, "fill", null_or(lambda fill: fill in levels)))
    return Feature(
        name,
        fill=field(saved, "fill", null_or(is_number)),
        unit=field(saved, "unit", is_text),
        largest=field(saved, "largest", null_or(is_number)),
    )


def _is_side(pixels: Json) -> bool:
    return is_count(pixels) and 0 < pixels <= MAX_SIDE
