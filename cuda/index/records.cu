// The record table: each record's length, column count and verdict, and lists of the good and the bad.

#include "segment.cuh"

// Where the record after a line end starts.
DEVICE uint32_t after_line_end(const MeasureRecords& args, uint32_t at) {
    const Chunk& chunk = args.chunk;
    bool crlf = at + 1 < chunk.known && chunk.bytes[at] == '\r' && chunk.bytes[at + 1] == '\n' &&
                args.automaton->classes['\r'] == Class::Cr;
    return lesser(chunk.known, at + 1 + crlf);
}

// Whether the fields in a range are all empty. The first field of a chunk is never among them.
DEVICE bool are_empty_fields(const uint32_t* field_ends, uint32_t begin, uint32_t end) {
    return (field_ends[end - 1] & ~FIELD_QUOTED) == (field_ends[begin - 1] & ~FIELD_QUOTED);
}

DEVICE void note_first(uint32_t& first, uint32_t index) {
    if (index < first) atomicMin(&first, index);
}

// The length of the NULs and byte order marks that a record starts with. Mirrors Grammar::padding.
DEVICE_RARE uint32_t padding_of(Chunk chunk, const Automaton* automaton, uint32_t start, uint32_t length,
                                bool& has_nul) {
    uint32_t at = start;
    while (at < start + length &&
           Class(mended(chunk, automaton, at, uint32_t(automaton->classes[chunk.bytes[at]]), 0) & 15) == Class::Padding)
        has_nul |= chunk.bytes[at++] == 0;
    return at - start;
}

// Mirrors dialect::verdict.
DEVICE uint32_t verdict(const RecordShape& shape, uint32_t marks, uint32_t length, uint32_t columns) {
    if (length > shape.max_record_bytes) return VERDICT_TOO_LONG;
    if ((marks & MARK_IGNORED) || ((marks & MARK_BLANK) && shape.columns != 1)) return VERDICT_IGNORED;
    if (marks & MARK_UNCLOSED_QUOTE) return VERDICT_UNCLOSED_QUOTE;
    if (marks & MARK_TEXT_AFTER_QUOTE) return VERDICT_TEXT_AFTER_QUOTE;
    if (columns < shape.columns && !shape.pad_short) return VERDICT_TOO_FEW;
    if (columns > shape.columns) return VERDICT_TOO_MANY;
    return marks & MARK_INVALID_UTF8 ? VERDICT_INVALID_UTF8 : VERDICT_ROW;
}

// Mirrors Index::note_row.
DEVICE void note_row(const MeasureRecords& args, uint32_t index, RecordEnd before, RecordEnd end) {
    FirstRecords& firsts = *args.records.firsts;
    uint32_t fields = end.fields - before.fields, columns = args.shape.columns;
    if (args.shape.drops_empty_extras && fields >= greater(columns, 2u) &&
        are_empty_fields(args.ends.fields, end.fields - 1, end.fields))
        note_first(firsts.of_kind[fields > columns ? FIRST_EXTRA_FIELDS : FIRST_EMPTY_LAST], index);
    if (end.lines - before.lines > 1) {
        note_first(firsts.of_kind[FIRST_SPANNING], index);
        atomicAdd(&firsts.spanning_records, 1u);
    }
}

// A thread for each record, and one more. A record's figures are differences with its predecessor's
// running totals. The firsts must hold the record count beforehand.
KERNEL(MeasureRecords) {
    __shared__ PerWarp<RecordEnd> shared;
    uint32_t index = grid_thread(), count = args.ends.record_count;
    RecordEnd mine = index < count ? args.ends.records[index] : RecordEnd{};
    RecordEnd before_block = threadIdx.x == 0 && index > 0 ? args.ends.records[index - 1] : RecordEnd{};
    RecordEnd before = block_predecessor(shared, mine, before_block);
    if (index > count) return;

    Record record{};
    record.start = index == 0 ? 0 : after_line_end(args, before.at);
    record.line = before.lines;
    record.verdict = VERDICT_IGNORED;
    // The line end that was added to the input makes no record of its own.
    if (index < count && record.start < args.chunk.known) {
        record.length = mine.at - record.start;
        record.first_field = before.fields;
        record.columns = mine.fields - before.fields;
        bool drops_extras = args.shape.drops_empty_extras && record.columns > args.shape.columns &&
                            are_empty_fields(args.ends.fields, before.fields + args.shape.columns, mine.fields);
        if (drops_extras) record.columns = args.shape.columns;
        record.verdict = verdict(args.shape, args.ends.marks[index], record.length, record.columns);

        FirstRecords& firsts = *args.records.firsts;
        Bytes content{args.chunk.bytes + record.start, record.length};
        if (record.verdict == VERDICT_TOO_LONG) {
            atomicMin(&firsts.too_long, index);
        } else {
            if (content.length > 0 && (content[0] == 0 || content[0] == 0xef)) {
                bool has_nul = false;
                uint32_t padding = padding_of(args.chunk, args.automaton, record.start, record.length, has_nul);
                content = {content.data + padding, content.length - padding};
                if (has_nul) note_first(firsts.of_kind[FIRST_NUL], index);
            }
            if (content.length > 0 && content.length == args.header_length &&
                starts_with(content, {args.header, args.header_length}))
                record.verdict = VERDICT_HEADER;
            if (record.verdict == VERDICT_ROW) note_row(args, index, before, mine);
        }
    }
    args.records.all[index] = record;
}

DEVICE uint64_t counts_of(const CountVerdicts& args, uint32_t index) {
    uint32_t verdict = index < args.records.firsts->too_long ? args.records.all[index].verdict : VERDICT_IGNORED;
    if (verdict == VERDICT_IGNORED) return 0;
    bool good = verdict == VERDICT_ROW;
    return packed_count(COUNT_RECORDS, 1) + packed_count(COUNT_ROWS, good) +
           packed_count(COUNT_LISTED, args.list_all || !good);
}

// A block for each TILE_ROWS records.
KERNEL(CountVerdicts) {
    __shared__ PerWarp<uint64_t> shared;
    uint64_t mine = 0;
    for (uint32_t i = threadIdx.x; i < TILE_ROWS; i += BLOCK) mine += counts_of(args, blockIdx.x * TILE_ROWS + i);
    uint64_t total = block_sum(shared, mine).total;
    if (threadIdx.x == 0) args.tile_counts[blockIdx.x] = unpacked(total);
}

// A block for each TILE_ROWS records, once the counts are scanned.
KERNEL(SelectRecords) {
    __shared__ PerWarp<uint64_t> shared;
    Counts done = args.counted.tile_counts[blockIdx.x];
    for (uint32_t i = threadIdx.x; i < TILE_ROWS; i += BLOCK) {
        uint32_t index = blockIdx.x * TILE_ROWS + i;
        uint64_t mine = counts_of(args.counted, index);
        ScanResult<uint64_t> sums = block_sum(shared, mine);
        Counts before = done + unpacked(sums.before);
        done = done + unpacked(sums.total);
        if (mine == 0) continue;
        Record record = args.counted.records.all[index];
        record.ordinal = before.of[COUNT_RECORDS];
        if (unpacked(mine).of[COUNT_ROWS])
            args.rows[before.of[COUNT_ROWS]] = {record.first_field, record.columns, index, record.ordinal};
        if (unpacked(mine).of[COUNT_LISTED]) args.listed[before.of[COUNT_LISTED]] = record;
    }
}
