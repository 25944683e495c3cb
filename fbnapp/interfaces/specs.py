"""Kinds of input that the interfaces share. A setting's default, help and limits come from its settings class."""

from argparse import ArgumentTypeError
from dataclasses import Field, fields
from os import PathLike
from typing import Any

from nipype.interfaces.base import InputMultiObject, isdefined, traits

from fbnapp.config import stage_from
from fbnapp.errors import listing
from fbnapp.options import as_typed


class OneOrMore(InputMultiObject):
    """A list that also takes a single item. An empty list stays one, where nipype would make it undefined."""

    def validate(self, spec: Any, name: str, value: Any) -> Any:
        """Put a single item in a list, and check each item."""
        if not isdefined(value):
            return value
        items = value if isinstance(value, list | tuple) else [value]
        items = [str(item) if isinstance(item, PathLike) else item for item in items]
        return traits.List.validate(self, spec, name, items)


class Setting(traits.TraitType):
    """An input that accepts what the command-line option of the same name does."""

    def __init__(self, stage: Any, name: str) -> None:
        option: Field[Any] = next(field for field in fields(stage) if field.name == name)
        self.stage, self.setting = stage, name
        super().__init__(option.default, usedefault=True, desc=option.metadata["help"])
        if choices := option.metadata["choices"]:
            self.info_text = f"from {listing(choices, most=len(choices))}"
        else:
            self.info_text = "a value as on the command line"

    def validate(self, _spec: Any, name: str, value: Any) -> Any:
        """Return the value as the settings class holds it."""
        option = self.stage.__dataclass_fields__[self.setting]
        if value is None and option.default is None:
            return None
        try:
            if not isinstance(option.default, tuple):
                return _parsed(option, value)
            items = value if isinstance(value, list | tuple) else [value]
            if not items and option.default:
                raise ArgumentTypeError("it needs at least one value")
            return tuple(_parsed(option, as_typed([item])) for item in items)
        except ArgumentTypeError as error:
            raise traits.TraitError(f"Input '{name}': {error}.") from error


def _parsed(option: Field[Any], value: Any) -> Any:
    if isinstance(option.default, bool):
        if not isinstance(value, bool):
            raise ArgumentTypeError(f"'{value}' is neither True nor False")
        return value
    choices = option.metadata["choices"]
    if choices and value not in choices:
        raise ArgumentTypeError(f"'{value}' is not among {listing(choices, most=len(choices))}")
    return option.metadata["parse"](str(value))


def settings_of(stage: Any, inputs: Any) -> Any:
    """Make a settings object from an interface's inputs. What is not among them keeps its default."""
    return stage_from(stage, {name: getattr(inputs, name) for name in _setting_names(inputs)})


def with_settings(interface: Any, settings: Any) -> Any:
    """Give an interface those of the settings that it takes, and return it."""
    names = set(_setting_names(interface.inputs)) & vars(settings).keys()
    interface.inputs.trait_set(**{name: getattr(settings, name) for name in names})
    return interface


def _setting_names(inputs: Any) -> list[str]:
    return [name for name, trait in inputs.traits().items() if isinstance(trait.trait_type, Setting)]
