"""The floats of section 1 of docs/format.md, on top of Python's doubles."""

import math
import operator
import struct

SINGLE = struct.Struct("<f")


def narrow(value):
    return SINGLE.unpack(SINGLE.pack(value))[0]


def rounding(operation):
    """A double has over twice the digits, so rounding twice gives what rounding once would."""

    def forward(a, b):
        return Float(operation(float(a), narrow(b)))

    def reflected(b, a):
        return Float(operation(narrow(a), float(b)))

    return forward, reflected


class Float(float):
    """A number whose arithmetic rounds to binary32."""

    def __new__(cls, value):
        return float.__new__(cls, narrow(value))

    __add__, __radd__ = rounding(operator.add)
    __sub__, __rsub__ = rounding(operator.sub)
    __mul__, __rmul__ = rounding(operator.mul)
    __truediv__, __rtruediv__ = rounding(operator.truediv)

    def __neg__(self):
        return Float(-float(self))

    def __abs__(self):
        return Float(abs(float(self)))


def from_bits(bits):
    return Float(SINGLE.unpack(bits.to_bytes(4, "little"))[0])


def fma(a, b, c):
    """The product is exact in a double. An inexact sum is made odd, so that it is never a tie."""
    product, addend = float(a) * float(b), float(c)
    total = product + addend
    lost = math.fsum((product, addend, -total))
    if lost and total / math.ulp(total) % 2 == 0:
        total = math.nextafter(total, math.copysign(math.inf, lost))
    return Float(total)
