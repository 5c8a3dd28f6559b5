"""Arithmetic on decimals, by walking a syntax tree. Their fixed precision and range make every operation quick."""

import ast
import decimal
import math
import operator
import unicodedata
from collections.abc import Callable
from decimal import Decimal

from hitherto.memory.errors import InputError
from hitherto.tools.registry import tool

LONGEST = 500
DIGITS = 100
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"})
_CONSTANTS = {"pi": Decimal(repr(math.pi)), "e": Decimal(repr(math.e))}
_OPERATORS: dict[type, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda a, b: Decimal(math.floor(a / b)),
    ast.Mod: lambda a, b: (a % b + b) % b,  # with the divisor's sign, as in Python
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Decimal | float]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": lambda value, places=0: value.quantize(Decimal(1).scaleb(-places), decimal.ROUND_HALF_UP),
    **{name: getattr(Decimal, name) for name in ("sqrt", "exp", "ln", "log10")},
    **{name: getattr(math, name) for name in ("floor", "ceil", "sin", "cos", "tan")},
}
_GRAMMAR = f"Use numbers without separators, + - * / // % **, brackets, pi, e and {', '.join(_FUNCTIONS)}."


@tool(echoes=True)
def calculator(expression: str) -> str:
    """Work out any arithmetic, such as sqrt(2)*3**4."""
    if len(expression) > LONGEST:
        raise InputError(f"The expression is over the limit of {LONGEST} characters.")
    # Normalising is for full-width digits, but it would also read 2² as 22.
    source = "".join(c if c.isdigit() and not c.isdecimal() else unicodedata.normalize("NFKC", c) for c in expression)
    source = source.translate(_SIGNS).strip()
    try:
        with decimal.localcontext(decimal.DefaultContext, prec=DIGITS, Emax=999, Emin=-999):
            return _written(+_value(ast.parse(source, mode="eval").body, source))
    except (decimal.Overflow, OverflowError):
        raise InputError("The result is too large: the limit is 1e1000.") from None
    except ZeroDivisionError:
        raise InputError("That divides by zero.") from None
    except (ArithmeticError, ValueError):
        raise InputError("That has no value among the real numbers.") from None
    except (SyntaxError, TypeError, KeyError, RecursionError):
        raise InputError(f"That is not arithmetic. {_GRAMMAR}") from None


def _value(node: ast.expr, source: str) -> Decimal:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return +Decimal(ast.get_source_segment(source, node) or "")  # as written: a float would lose digits
        case ast.Name(id=name):
            return _CONSTANTS[name]
        case ast.UnaryOp(op=op, operand=operand):
            return _OPERATORS[type(op)](_value(operand, source))
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_value(left, source), _value(right, source))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return Decimal(str(_FUNCTIONS[name](*(_value(argument, source) for argument in arguments))))
    raise SyntaxError


def _written(value: Decimal) -> str:
    """A whole number in full, and any other to 15 decimal places or significant digits, whichever says more."""
    if not value.is_finite():
        raise ValueError
    size = value.adjusted()
    rounded = value.normalize(decimal.Context(prec=15 + size if 0 < size < DIGITS else 15))
    return f"{rounded:f}" if -15 < size < DIGITS else str(rounded)
