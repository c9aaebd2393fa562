"""Recording a method whose parameters are attributes, such as self.W, without changing its object."""

import copy
import inspect
from collections.abc import Iterable
from functools import partial
from types import MethodType

from ..engine.types import Tree, Value
from .values import Function


class OnACopy:
    """The method as a function that takes those attributes as keyword arguments."""

    def __init__(self, method: MethodType, attributes: Iterable[str]) -> None:
        self.__wrapped__ = method
        self.owner = copy.deepcopy(method.__self__)  # as it is now, whatever training does to it later
        self.attributes = {name: getattr(self.owner, name) for name in attributes}
        self.first_parameter = next(iter(inspect.signature(method.__func__).parameters))  # usually self
        signature = inspect.signature(method)
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
            for name, value in self.attributes.items()
        ]
        parameters = sorted([*signature.parameters.values(), *added], key=lambda parameter: parameter.kind)
        self.__signature__ = signature.replace(parameters=parameters)

    def __call__(self, /, *args: Tree, **kwargs: Tree) -> Value:
        return self.calling(self.__wrapped__.__func__)(*args, **kwargs)

    def calling(self, function: Function) -> Function:
        """The same, with this function in place of the method's own."""
        return partial(self._call, function)

    def _call(self, function: Function, /, *args: Tree, **kwargs: Tree) -> Value:
        owner = copy.deepcopy(self.owner)
        vars(owner).update({name: kwargs.pop(name) for name in self.attributes})
        return function(owner, *args, **kwargs)

    def shares_its_object_with(self, function: Function) -> bool:
        return inspect.ismethod(function) and function.__self__ is self.__wrapped__.__self__


def attributes_of(function: Function) -> list[str]:
    """Those of a method's object that could be parameters. An argument of the same name hides one."""
    held = getattr(function.__self__, "__dict__", {}) if inspect.ismethod(function) else {}
    return [name for name in held if name not in inspect.signature(function).parameters]
