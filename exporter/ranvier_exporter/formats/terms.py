"""Arithmetic on the text of expressions, with only the brackets that it needs."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

# How tightly a term holds together.
CHOICE, SUM, PRODUCT, ATOM = range(4)


class Term(NamedTuple):
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


ZERO, ONE = Term("0"), Term("1")


def number(value: Any) -> Term:
    """The shortest text that gives the same value in its own type."""
    return Term(str(value + 0 if value.dtype != np.bool_ else int(value)).removesuffix(".0"))


def add(a: Term, b: Term) -> Term:
    if ZERO in (a, b):
        return a if b == ZERO else b
    right = b.within(SUM)
    return Term(a.within(SUM) + (f" - {right[1:]}" if right[0] == "-" else f" + {right}"), SUM)


def subtract(a: Term, b: Term) -> Term:
    if b == ZERO:
        return a
    right = b.within(PRODUCT)
    return Term(a.within(SUM) + (f" + {right[1:]}" if right[0] == "-" else f" - {right}"), SUM)


def multiply(a: Term, b: Term) -> Term:
    if ONE in (a, b):
        return a if b == ONE else b
    return ZERO if ZERO in (a, b) else Term(f"{a.within(PRODUCT)} * {b.within(PRODUCT)}", PRODUCT)


def divide(a: Term, b: Term) -> Term:
    return a if b == ONE else Term(f"{a.within(PRODUCT)} / {b.within(ATOM)}", PRODUCT)


def total(terms: Iterable[Term]) -> Term:
    result = ZERO
    for term in terms:
        result = add(result, term)
    return result


def mean(*terms: Term) -> Term:
    return divide(total(terms), Term(str(len(terms))))


def where(condition: Term, a: Term, b: Term) -> Term:
    if condition in (ZERO, ONE):
        return a if condition == ONE else b
    return Term(f"{a.within(SUM)} if {condition.text} else {b.within(SUM)}", CHOICE)


def clip(x: Term, low: Term, high: Term) -> Term:
    """A limit at the end of its type's range is no limit."""
    x = x if float(low.text) < -3e38 else call("max")(x, low)
    return x if float(high.text) > 3e38 else call("min")(x, high)


def call(function: str) -> Callable[..., Term]:
    return lambda *terms: Term(f"{function}({', '.join(term.text for term in terms)})")


def comparison(sign: str) -> Callable[[Term, Term], Term]:
    return lambda a, b: Term(f"{a.within(SUM)} {sign} {b.within(SUM)}", CHOICE)


# ONNX's operators that work on each element by itself.
ELEMENTWISE: dict[str, Callable[..., Term]] = {
    "Add": add,
    "Sub": subtract,
    "Mul": multiply,
    "Div": divide,
    "Mean": mean,
    "Where": where,
    "Clip": clip,
    "Cast": lambda x: x,
    "Relu": lambda x: call("max")(x, ZERO),
    "Sigmoid": call("logistic"),
    "Equal": comparison("=="),
    "Less": comparison("<"),
    "GreaterOrEqual": comparison(">="),
    **{name: call(name.lower()) for name in ("Exp", "IsNaN", "Log", "Max", "Min", "Sqrt", "Tanh")},
}
