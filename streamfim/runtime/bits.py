"""Machine instructions that numba has no name for. LLVM lowers each for the processor at hand."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from streamfim.runtime.jit import unsigned

# 2**64 over the golden ratio. The top bits of a product with it are a good hash.
SPREAD = unsigned(0x9E3779B97F4A7C15)

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.uint64), lower


@intrinsic
def bit_length(typing: Any, word: Any) -> Any:
    """The bits needed to write an unsigned word."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_WORD(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.uint64), lower


def _address(context: Any, builder: Any, signature: Any, args: Any, span: int) -> Any:
    """Point at `args[0][args[1]]`. With bounds checks on, `span` elements must lie there."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if span and context.enable_boundscheck:
        for index in (args[1], builder.add(args[1], _WORD(span - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [args[1]])


@intrinsic
def load_word(typing: Any, data: Any, position: Any) -> Any:
    """The eight bytes at a position of a byte array, as a little-endian word."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, 8)
        return builder.load(builder.bitcast(address, _WORD.as_pointer()), align=1)

    return types.uint64(data, types.int64), lower


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes)(None))


def _compare_lanes(operator: str, lane: ir.IntType, lanes: int) -> Any:
    """Lower `(array, position, value)` to one comparison of many elements, giving a bit each."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(lane, lanes)
        address = _address(context, builder, signature, args, lanes)
        block = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        value = _splat(builder, args[2], lanes)
        bits = builder.bitcast(builder.icmp_unsigned(operator, block, value), ir.IntType(lanes))
        return builder.zext(bits, _WORD)

    return lower


@intrinsic
def match_bytes(typing: Any, data: Any, position: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes at a position that equals `byte`."""
    return types.uint64(data, types.int64, types.uint8), _compare_lanes("==", _BYTE, 64)


@intrinsic
def items_below(typing: Any, items: Any, position: Any, item: Any) -> Any:
    """A bit for each of the 16 unsigned 32-bit items at a position that is less than `item`."""
    return types.uint64(items, types.int64, types.uint32), _compare_lanes("<", _INT, 16)


def _block_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`_address`, as a pointer to 8 words."""
    address = _address(context, builder, signature, args, 8)
    return builder.bitcast(address, ir.VectorType(_WORD, 8).as_pointer())


@intrinsic
def and_count(typing: Any, words: Any, out: Any, left: Any, right: Any, width: Any) -> Any:
    """Store `left & right` at `out`, and sum the bits of each word `w`, shifted by `words[w]`.

    The three are positions of `width` words, which is a multiple of 8. Written out because the
    loop that LLVM would derive spends more on its checks than a narrow bitmap takes.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_WORD, 8)
        shape = ir.FunctionType(vector, [vector])
        bits_in = cgutils.get_or_insert_function(builder.module, shape, "llvm.ctpop.v8i64")
        sums = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range_slice(builder, _WORD(0), args[4], _WORD(8)) as (word, _):
            weights, out, left, right = (
                _block_at(context, builder, signature, [args[0], builder.add(start, word)])
                for start in (_WORD(0), *args[1:4])
            )
            both = builder.and_(builder.load(left, align=8), builder.load(right, align=8))
            builder.store(both, out, align=8)
            weighted = builder.shl(builder.call(bits_in, [both]), builder.load(weights, align=8))
            builder.store(builder.add(builder.load(sums), weighted), sums)
        shape = ir.FunctionType(_WORD, [vector])
        add = cgutils.get_or_insert_function(builder.module, shape, "llvm.vector.reduce.add.v8i64")
        return builder.call(add, [builder.load(sums)])

    return types.int64(words, types.int64, types.int64, types.int64, types.int64), lower


@intrinsic
def rank_block(typing: Any, words: Any, out: Any, block: Any, size: Any) -> Any:
    """For each of the 8 words at `block`, store at `out` how many of the first `size` are less."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        out, block = (_block_at(context, builder, signature, [args[0], at]) for at in args[1:3])
        own = builder.load(block, align=8)
        ranks = cgutils.alloca_once_value(builder, own.type(None))
        with cgutils.for_range(builder, args[3]) as loop:
            other = builder.load(_address(context, builder, signature, [args[0], loop.index], 1))
            less = builder.zext(builder.icmp_signed("<", _splat(builder, other, 8), own), own.type)
            builder.store(builder.add(builder.load(ranks), less), ranks)
        builder.store(builder.load(ranks), out, align=8)

    return types.none(words, types.int64, types.int64, types.int64), lower


@intrinsic
def swap_bits(typing: Any, words: Any, first: Any, second: Any, shift: Any, bits: Any) -> Any:
    """In 8 words at each position, swap the second's `bits` with those `shift` up in the first."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one, two = (_block_at(context, builder, signature, [args[0], at]) for at in args[1:3])
        shift, bits = (_splat(builder, each, 8) for each in args[3:])
        upper, lower = builder.load(one, align=8), builder.load(two, align=8)
        differing = builder.and_(builder.xor(builder.lshr(upper, shift), lower), bits)
        builder.store(builder.xor(upper, builder.shl(differing, shift)), one, align=8)
        builder.store(builder.xor(lower, differing), two, align=8)

    return types.none(words, types.int64, types.int64, types.int64, types.uint64), lower


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start fetching an element into the cache. Any position is safe."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args, 0), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.none(array, types.int64), lower


@intrinsic
def call_back(typing: Any, address: Any) -> Any:
    """Call the C function `int64 f(void)` at an address."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.call(builder.inttoptr(args[0], ir.FunctionType(_WORD, []).as_pointer()), [])

    return types.int64(types.int64), lower


@intrinsic
def copy_items(typing: Any, words: Any, place: Any, items: Any, position: Any, high: Any) -> Any:
    """Copy the 16 items at a position to a place in `words`, each ORed with `high`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = context.get_data_type(words.dtype)
        source = _address(context, builder, signature.replace(args=[items]), args[2:], 16)
        block = builder.load(builder.bitcast(source, ir.VectorType(_INT, 16).as_pointer()), align=1)
        block = builder.zext(block, ir.VectorType(lane, 16))
        block = builder.or_(block, _splat(builder, args[4], 16))
        target = _address(context, builder, signature, args, 16)
        builder.store(block, builder.bitcast(target, block.type.as_pointer()), align=1)

    return types.none(words, types.int64, items, types.int64, words.dtype), lower
