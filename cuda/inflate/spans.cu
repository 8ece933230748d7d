// Decodes spans of blocks, a warp for each: first to measure them, and then to write their tokens.
//
// Each lane takes its own run of a block's bits. It does not know where its first token starts, but a
// Huffman decoder that starts wrongly soon falls into step. So a lane's end is mostly right even if
// its start was not, and lanes go over their bits again until each starts where the one below ended.

#include "codes.cuh"

namespace inflate {

constexpr uint32_t LANE_BITS = 1024;
// These two bound the work that false starts and tiny blocks can cause.
constexpr uint32_t MAX_SPAN_BLOCKS = 64, MAX_STARTS_PASSED = 8;
// A token is written at its first symbol, and a match again at each multiple of WARP that it covers.
// The other symbols stay 0. A match is MARKER plus its distance less one.
constexpr uint32_t LITERAL_TOKEN = 0x100;

static_assert(SPANS_PER_BLOCK * WARP == BLOCK, "a warp for each span");

// The tokens that start in one lane's bits.
struct LaneRun {
    uint32_t start, end;
    uint32_t text_bytes;
    int32_t reach;
    TokenKind last;

    DEVICE bool stops() const { return last == TokenKind::End || last == TokenKind::Invalid; }
};

struct SpanDecoder {
    Codes& codes;
    DeflateInput input;
    // It gives up at a block that would pass either of these.
    uint32_t end, max_text_bytes;
    // Null while it only measures.
    uint16_t* text;
    uint32_t text_start;

    DEVICE LaneRun measure_lane(uint32_t start, uint32_t limit) const {
        LaneRun run{start, start, 0, 0, TokenKind::Invalid};
        if (start >= end) return run;
        BitReader bits(input, start);
        do {
            Token token = codes.decode(bits);
            if (token.kind == TokenKind::Match) run.reach = greater(run.reach, int32_t(token.value - run.text_bytes));
            run.text_bytes += token.length;
            run.last = bits.position > end ? TokenKind::Invalid : token.kind;
        } while (bits.position < limit && !run.stops());
        run.end = bits.position;
        return run;
    }

    DEVICE void write_lane(LaneRun run, uint32_t at) const {
        BitReader bits(input, run.start);
        for (uint32_t full = at + run.text_bytes; at < full;) {
            Token token = codes.decode(bits);
            uint16_t symbol = token.kind == TokenKind::Match ? MARKER + token.value - 1 : LITERAL_TOKEN + token.value;
            text[at] = symbol;
            for (uint32_t again = (at | (WARP - 1)) + 1; again < at + token.length; again += WARP) text[again] = symbol;
            at += token.length;
        }
    }

    // Each lane's true run, from a token's start. `last` becomes the last lane that the block reaches.
    DEVICE LaneRun agree(uint32_t position, uint32_t& last) const {
        uint32_t start = position + lane() * LANE_BITS, limit = start + LANE_BITS;
        LaneRun run{};
        // Each turn settles the lowest lane that is stale, so there are at most WARP.
        for (bool is_stale = true;;) {
            if (is_stale) run = measure_lane(start, limit);
            uint32_t stopped = lanes_where(run.stops());
            start = from_below(run.end, 1);
            is_stale = lane() > 0 && !(stopped >> (lane() - 1) & 1) && start != run.start;
            last = stopped == 0 ? WARP - 1 : lowest_bit(stopped);
            if (lanes_where(is_stale && lane() <= last) == 0) return run;
        }
    }

    // These two add a block to a span that ends after the block's header, and returns whether they could.
    DEVICE bool add_coded(BlockSpan& span) const {
        for (;;) {
            uint32_t last;
            LaneRun run = agree(span.end, last);
            bool counts = lane() <= last;
            uint32_t through = warp_running_sum(counts ? run.text_bytes : 0);
            uint32_t before = span.text_bytes + through - run.text_bytes;
            TokenKind ending = TokenKind(from_lane(uint32_t(run.last), last));
            span.text_bytes += from_lane(through, last);
            if (ending == TokenKind::Invalid || span.text_bytes > max_text_bytes) return false;
            span.end = from_lane(run.end, last);
            span.reach = greater(span.reach, warp_max(counts ? greater(run.reach - int32_t(before), 0) : 0));
            if (text && counts) write_lane(run, text_start + before);
            if (ending == TokenKind::End) return true;
        }
    }

    DEVICE bool add_stored(BlockSpan& span) const {
        uint32_t header = (span.end + 7) / 8;
        uint32_t lengths = BitReader(input, 8 * header).peek(), length = lengths & 0xffff;
        uint32_t at = text_start + span.text_bytes;
        span.end = 8 * (header + 4 + length);
        span.text_bytes += length;
        if (lengths >> 16 != (length ^ 0xffff) || span.end > end || span.text_bytes > max_text_bytes) return false;
        for (uint32_t i = lane(); text && i < length; i += WARP)
            text[at + i] = LITERAL_TOKEN + input.bytes[header + 4 + i];
        return true;
    }

    // The whole blocks from a bit. All lanes must call it, and all get the same result.
    DEVICE BlockSpan decode(uint32_t start) const {
        BlockSpan whole{start, start, 0, 0, 0};
        for (uint32_t block = 0; block < MAX_SPAN_BLOCKS && !whole.ends_member && whole.end + 3 <= end; block++) {
            BitReader bits(input, whole.end);
            BlockSpan span = whole;
            span.ends_member = bits.take(1);
            uint32_t type = bits.take(2);
            if (type > DYNAMIC || (type == DYNAMIC && block > 0)) break;
            if (type != STORED && !codes.open(type, bits, end)) break;
            span.end = bits.position;
            if (!(type == STORED ? add_stored(span) : add_coded(span))) break;
            whole = span;
        }
        return whole;
    }
};

// A warp for each start.
KERNEL(MeasureSpans) {
    __shared__ Codes codes[SPANS_PER_BLOCK];
    uint32_t index = grid_thread() / WARP;
    if (index >= args.count) return;
    uint32_t start = args.starts[index];
    uint32_t end = lesser<uint32_t>(8 * args.input.length, start + 8 * MAX_SPAN_BYTES);
    if (index + MAX_STARTS_PASSED < args.count) end = lesser(end, args.starts[index + MAX_STARTS_PASSED]);
    BlockSpan span = SpanDecoder{codes[warp()], args.input, end, args.max_text_bytes, nullptr, 0}.decode(start);
    if (lane() == 0) args.spans[index] = span;
}

// A warp for each span, which `MeasureSpans` has found in the same input. The symbols are 0 beforehand.
KERNEL(WriteTokens) {
    __shared__ Codes codes[SPANS_PER_BLOCK];
    uint32_t index = grid_thread() / WARP;
    if (index >= args.count) return;
    PlacedSpan placed = args.spans[index];
    uint16_t* text = args.symbols.all + WINDOW_BYTES;
    SpanDecoder{codes[warp()], args.input, placed.span.end, placed.span.text_bytes, text, placed.text_start}.decode(
        placed.span.start);
}

} // namespace inflate
