"""Reading users' YAML and JSON files into checked models, and writing files whole or not at all."""

import io
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError, events

from crawlers_core.errors import InputError, unknown_name

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000
MAX_DEPTH = 16

T = TypeVar("T")

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
"""Marks a keyword, such as `start: Up`, whose letter case carries no meaning."""


def without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"the key {key!r} is given twice. Keep one.")
        result[key] = value
    return result


def lower_keys(mapping: dict[Any, Any]) -> dict[str, Any]:
    return without_repeats((str(key).strip().lower(), value) for key, value in mapping.items())


class Model(BaseModel):
    """Part of a file. Keys may have any letter case; unknown keys and non-finite numbers are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = lower_keys(data)
        if "format" in cls.model_fields and isinstance(version := data.get("format"), int):
            newest = max(get_args(cls.model_fields["format"].annotation))
            if version > newest:
                raise ValueError(f"this has format {version}, and this release reads up to {newest}. Update crawlers.")
        for key, value in data.items():
            if key not in cls.model_fields:
                raise unknown_name("key", key, cls.model_fields)
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"{key} cannot be true or false.")
        return data


def within(low: float, high: float, unit: str) -> AfterValidator:
    """Marks a number's range. The error says the unit, because millimetres are the usual mistake."""

    def check(value: float) -> float:
        if not low <= value <= high:
            raise ValueError(f"{value:g} is outside {low:g} to {high:g}. The unit is {unit}.")
        return value

    return AfterValidator(check)


def by_kind(**models: type[Model]) -> BeforeValidator:
    """Marks a section whose `kind` key says which model it is."""

    def choose(data: Any) -> Any:
        if isinstance(data, Model):
            return data
        data = lower_keys(data) if isinstance(data, dict) else {"kind": data}
        kind = str(data.get("kind")).lower()
        if kind not in models:
            raise unknown_name("kind", data.get("kind"), models)
        return models[kind].model_validate({**data, "kind": kind})

    return BeforeValidator(choose)


def validate(kind: type[T], data: Any, source: object) -> T:
    """`data` as a `kind`, or an InputError that names `source` and the place in it."""
    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f" {part + 1}" if isinstance(part, int) else f", {part}" for part in first["loc"])
        place = re.sub(r"s( \d)", r"\1", place)  # "segments 4" reads as "segment 4"
        if first["type"] == "value_error":
            cause = str(first["ctx"]["error"])
        elif first["type"] == "missing":
            cause = "this is missing. Add it."
        elif first["type"] in ("model_type", "dict_type", "model_attributes_type"):
            cause = f"expected `key: value` entries, not {str(first['input'])[:60]!r}."
        else:
            cause = f"{first['msg'].replace('Input should', 'this should')}, not {str(first['input'])[:60]!r}."
        raise InputError(f"{source}{place}: {cause}") from None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: the file is over the limit of {MAX_BYTES // 1024} KiB.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None


def _check_size(text: str, source: object) -> None:
    """Count values with aliases expanded, without building them, so that an alias bomb costs nothing."""
    count = 0
    anchored: dict[str, int] = {}
    unclosed: list[tuple[str, int]] = []
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            unclosed.append((event.anchor, count))
            anchored[event.anchor] = MAX_VALUES  # a collection that holds itself is endless
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = unclosed.pop()
            anchored[anchor] = count - before
        count += anchored.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if count > MAX_VALUES or len(unclosed) > MAX_DEPTH:
            raise InputError(f"{source}: this is over the limit of {MAX_VALUES} values or {MAX_DEPTH} levels.")


def parse_yaml(text: str, source: object) -> Any:
    try:
        _check_size(text, source)
        return YAML(typ="safe", pure=True).load(text)
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        cause = str(getattr(error, "problem", None) or error).splitlines()[0][:200]
        raise InputError(f"{source}{place}: not valid YAML: {cause}.") from None


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), path)


def read_stored(kind: type[T], path: Path) -> T:
    """A JSON file that crawlers wrote."""
    text = read_text(path)
    try:
        data = json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}). If the file was cut short, copy it again.") from None
    return validate(kind, data, path)


def to_yaml(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, text)
    return text.getvalue()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write to, which becomes `path` only once it is complete."""
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def unused_folder(stem: str) -> Path:
    return next(path for n in itertools.count(1) if not (path := Path(stem if n == 1 else f"{stem}-{n}")).exists())


def check_new_folder(path: Path, cure: str) -> None:
    """`path` may exist only if it is empty: results are never overwritten."""
    if path.is_dir() and any(path.iterdir()):
        raise InputError(f"{path} already holds files, and they will not be overwritten. {cure}")


def make_new_folder(path: Path, cure: str = "Choose a new folder.") -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        check_new_folder(path, cure)
    except OSError as error:
        raise InputError(f"{path}: cannot make this folder: {error.strerror}.") from None


def check_new_file(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and will not be overwritten. Choose another name.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path.parent} is not a folder that can be written to.")
