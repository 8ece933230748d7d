// Counts, then writes, the fields' values and where fields and records end.

#include "segment.cuh"
#include "utf8.cuh"

// Counts physical lines: every CR, and every LF that follows none.
struct LineCounter {
    bool after_cr;
    uint32_t lines;

    DEVICE LineCounter(const Chunk& chunk, const Tables& tables, uint32_t start, uint32_t lines_before)
        : after_cr(start > 0 && start < chunk.length && tables.classes[chunk.bytes[start - 1]] == uint8_t(Class::Cr)),
          lines(lines_before) {}

    DEVICE void take(uint32_t cls) {
        constexpr uint32_t CRS = 1 << uint32_t(Class::Cr) | 1 << uint32_t(Class::DoomedCr);
        constexpr uint32_t LFS = 1 << uint32_t(Class::Lf) | 1 << uint32_t(Class::DoomedLf);
        lines += (after_cr ? CRS : CRS | LFS) >> cls & 1;
        after_cr = CRS >> cls & 1;
    }
};

// A block for each tile.
KERNEL_OF(CountTiles, 5) {
    __shared__ Tables tables;
    __shared__ PerWarp<uint64_t> shared;
    load_tables(tables, *args.run.automaton);
    Segment segment = load_segment(args.run, tables);
    LineCounter counter(args.run.chunk, tables, segment.start, 0);
    uint32_t step = entry_state(args.run), seen = 0, kept = 0, fields = 0, records = 0;
#pragma unroll
    for (uint32_t i = 0; i < SEGMENT_BYTES; i++) {
        step = tables.step(step, segment.cls(i));
        counter.take(segment.cls(i));
        seen |= step;
        kept += step & STEP_KEEP;
        fields += step & STEP_END_FIELD;
        records += step & STEP_END_RECORD;
    }
    if (seen & MARK_TEXT_AFTER_QUOTE) *args.stray = 1;
    ScanResult<uint64_t> counts = block_sum(
        shared, packed_count(COUNT_BYTES, kept / STEP_KEEP) + packed_count(COUNT_FIELDS, fields / STEP_END_FIELD) +
                    packed_count(COUNT_RECORDS, records / STEP_END_RECORD) + packed_count(COUNT_LINES, counter.lines));
    args.segment_counts[grid_thread()] = counts.before;
    if (threadIdx.x == 0) args.tile_counts[blockIdx.x] = unpacked(counts.total);
}

DEVICE void mark_record(const EndOffsets& ends, uint32_t record, uint32_t marks) {
    if (record < ends.record_count) atomicOr(&ends.marks[record], marks);
}

// `record_ends` has a bit for each record that ends in the segment, the first being `first_record`.
DEVICE void check_utf8(const EmitIndex& args, const Segment& segment, uint32_t first_record, uint64_t record_ends) {
    uint64_t non_ascii = 0;
#pragma unroll
    for (uint32_t i = 0; i < SEGMENT_BYTES / 4; i++)
        non_ascii |= uint64_t((segment.words[i] & 0x80808080) * 0x00204081 >> 28) << 4 * i;
    for (; non_ascii != 0; non_ascii &= non_ascii - 1) {
        uint32_t i = __ffsll(non_ascii) - 1;
        if (segment.start + i >= args.run.chunk.length) break;
        if (!is_valid_utf8_at({args.run.chunk.bytes, args.run.chunk.known}, segment.start + i))
            mark_record(args.ends, first_record + __popcll(record_ends & ((uint64_t(1) << i) - 1)), MARK_INVALID_UTF8);
    }
}

// A spare word after every 128 bytes keeps threads, which write 64 bytes apart, off each other's banks.
DEVICE uint32_t skewed(uint32_t at) { return at + at / 128 * 4; }

// Replaces each escaped letter among a segment's staged values, which start at `kept`, by the byte that it stands for.
DEVICE_RARE void unescape(Segment segment, const Automaton* automaton, uint32_t step, uint8_t* staged, uint32_t kept) {
    for (uint32_t i = 0; i < SEGMENT_BYTES && segment.cls(i) != PAST_END; i++) {
        step = automaton->steps[segment.cls(i)][step & STEP_STATE];
        if (step & STEP_ESCAPED) staged[skewed(kept)] = automaton->unescaped[segment.byte(i)];
        kept += (step & STEP_KEEP) != 0;
    }
}

// A block for each tile. The marks must be zero beforehand.
KERNEL(EmitIndex) {
    constexpr uint32_t STAGED = BLOCK * SEGMENT_BYTES + 128;
    __shared__ Tables tables;
    __shared__ uint32_t staged_words[(STAGED + STAGED / 32) / 4];
    uint8_t* staged = reinterpret_cast<uint8_t*>(staged_words);
    load_tables(tables, *args.run.automaton);
    Segment segment = load_segment(args.run, tables);

    // Values are staged at the alignment that they will have, to leave as whole words.
    uint32_t tile_begin = args.tile_counts[blockIdx.x].of[COUNT_BYTES],
             tile_end = args.tile_counts[blockIdx.x + 1].of[COUNT_BYTES];
    uint32_t origin = tile_begin / 4 * 4;
    Counts before = args.tile_counts[blockIdx.x] + unpacked(args.segment_counts[grid_thread()]);
    uint32_t kept = before.of[COUNT_BYTES] - origin, field = before.of[COUNT_FIELDS], record = before.of[COUNT_RECORDS];
    LineCounter counter(args.run.chunk, tables, segment.start, before.of[COUNT_LINES]);
    uint32_t step = entry_state(args.run);
    uint64_t record_ends = 0;
#pragma unroll
    for (uint32_t i = 0; i < SEGMENT_BYTES; i++) {
        step = tables.step(step, segment.cls(i));
        counter.take(segment.cls(i));
        if (step & STEP_KEEP) staged[skewed(kept++)] = segment.byte(i);
        if (step & STEP_END_FIELD)
            args.ends.fields[field++] = (origin + kept) | (step & STEP_QUOTED ? FIELD_QUOTED : 0);
        if (step & (MARKS | STEP_END_RECORD)) {
            if (step & MARKS) mark_record(args.ends, record, step & MARKS);
            if (step & STEP_END_RECORD) {
                if (record < args.ends.record_count)
                    args.ends.records[record] = {segment.start + i, field, counter.lines};
                record++;
                record_ends |= uint64_t(1) << i;
            }
        }
    }
    check_utf8(args, segment, before.of[COUNT_RECORDS], record_ends);

    if (!args.values) return;
    if (args.run.automaton->unescapes)
        unescape(load_segment(args.run, tables), args.run.automaton, entry_state(args.run), staged,
                 before.of[COUNT_BYTES] - origin);
    __syncthreads();
    for (uint32_t at = origin + 4 * threadIdx.x; at < tile_end; at += 4 * BLOCK) {
        if (at >= tile_begin && at + 4 <= tile_end) {
            *reinterpret_cast<uint32_t*>(args.values + at) = staged_words[skewed(at - origin) / 4];
        } else {
            for (uint32_t i = greater(at, tile_begin); i < lesser(at + 4, tile_end); i++)
                args.values[i] = staged[skewed(i - origin)];
        }
    }
}
