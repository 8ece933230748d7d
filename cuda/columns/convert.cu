// Fields to columns. A block takes rows of one column, so that a warp runs one type.

#include "../primitives/block.cuh"
#include "fast_path.cuh"

// Parsers read a byte at a time, and each lane's field is in a cache line of its own. So a short
// field is first copied, by wide loads, to the thread's pad in shared memory. An odd number of words
// keeps the pads on different banks.
constexpr uint32_t PAD_LOADS = 3, PAD_WORDS = 4 * PAD_LOADS + 1;

DEVICE Bytes nearby(Bytes field, uint32_t* pad) {
    uint32_t skew = uintptr_t(field.data) % 16;
    if (skew + field.length > 16 * PAD_LOADS) return field;
#pragma unroll
    for (uint32_t i = 0; i < PAD_LOADS; i++) {
        if (16 * i >= skew + field.length) break;
        uint4 words = reinterpret_cast<const uint4*>(field.data - skew)[i];
        pad[4 * i] = words.x;
        pad[4 * i + 1] = words.y;
        pad[4 * i + 2] = words.z;
        pad[4 * i + 3] = words.w;
    }
    return {reinterpret_cast<const uint8_t*>(pad) + skew, field.length};
}

struct Field {
    Span span;
    bool quoted;
};

DEVICE Field locate(const Conversion& args, uint32_t source, uint32_t index) {
    Row row = args.rows[index];
    if (source >= row.columns) return {{0, 0}, false};
    uint32_t field = row.first_field + source, end = args.field_ends[field];
    uint32_t start = field == 0 ? 0 : args.field_ends[field - 1] & ~FIELD_QUOTED;
    Field found{{start, (end & ~FIELD_QUOTED) - start}, (end & FIELD_QUOTED) != 0};
    if (args.rules.spellings->trim && !found.quoted)
        while (found.span.length > 0 && args.table.text[start + found.span.length - 1] == ' ') found.span.length--;
    return found;
}

DEVICE uint32_t input_of(const InputStarts& inputs, const Record& record) {
    return partition_point(1, inputs.count, [&](uint32_t input) { return inputs.starts[input] <= record.start; }) - 1;
}

DEVICE Field locate_label(const Conversion& args, uint32_t label, uint32_t index) {
    uint32_t input = input_of(args.inputs, args.records[args.rows[index].record]);
    return {args.labels[label * args.inputs.count + input], false};
}

// Adds the warp's evidence to the block's.
DEVICE void pool_evidence(ThreadTally& block, const ThreadTally& mine) {
    ThreadTally all;
    all.traits = warp_or(mine.traits);
    all.pattern_mismatches = warp_or(mine.pattern_mismatches);
    all.values = warp_sum(mine.values);
#pragma unroll
    for (uint32_t i = 0; i < STYLES; i++) {
        all.numbers[i] = warp_or(mine.numbers[i]);
        all.whole_digits[i] = warp_max(mine.whole_digits[i]);
        all.fraction_digits[i] = warp_max(mine.fraction_digits[i]);
    }
#pragma unroll
    for (uint32_t i = 0; i < FAMILIES; i++) {
        all.fits[i] = warp_sum(mine.fits[i]);
        all.first_mismatch[i] = warp_min(mine.first_mismatch[i]);
    }
    if (lane() != 0) return;
    atomicOr(&block.traits, all.traits);
    atomicOr(&block.pattern_mismatches, all.pattern_mismatches);
    atomicAdd(&block.values, all.values);
#pragma unroll
    for (uint32_t i = 0; i < STYLES; i++) {
        atomicOr(&block.numbers[i], all.numbers[i]);
        atomicMax(&block.whole_digits[i], all.whole_digits[i]);
        atomicMax(&block.fraction_digits[i], all.fraction_digits[i]);
    }
#pragma unroll
    for (uint32_t i = 0; i < FAMILIES; i++) {
        atomicAdd(&block.fits[i], all.fits[i]);
        atomicMin(&block.first_mismatch[i], all.first_mismatch[i]);
    }
}

// Adds the block's evidence to the column's tally, a thread for each family.
DEVICE void add_to_tally(const Conversion& args, Tally& tally, const ThreadTally& block, bool is_declared) {
    uint32_t i = threadIdx.x;
    if (i == 0) atomicOr(&tally.traits, block.traits);
    if (i >= FAMILIES || is_declared) return;
    if (i == 0) {
        atomicOr(&tally.pattern_mismatches, block.pattern_mismatches);
        atomicAdd(&tally.values, block.values);
    }
    if (i < STYLES) {
        atomicOr(&tally.numbers[i], block.numbers[i]);
        atomicMax(&tally.whole_digits[i], block.whole_digits[i]);
        atomicMax(&tally.fraction_digits[i], block.fraction_digits[i]);
    }
    atomicAdd(&tally.fits[i], block.fits[i]);
    if (block.first_mismatch[i] != NONE) {
        const Record& record = args.records[args.rows[block.first_mismatch[i]].record];
        atomicMin(reinterpret_cast<unsigned long long*>(&tally.first_mismatch[i]),
                  (unsigned long long)record.start << 32 | record.line);
    }
}

constexpr uint32_t ROWS_EACH = TILE_ROWS / BLOCK;

// A block's column, and a thread's rows of it. Neighbouring blocks take the same rows, which keeps their
// text in the cache.
struct Tile {
    uint32_t index, first_row;

    DEVICE Tile(const Conversion& args)
        : index(blockIdx.x % args.table.columns), first_row(blockIdx.x / args.table.columns * TILE_ROWS + threadIdx.x) {
    }
    DEVICE uint32_t row(uint32_t i) const { return first_row + i * BLOCK; }
};

// A block for each column of each TILE_ROWS rows. Apart from Convert it needs few registers, so more
// threads are there to hide its loads.
KERNEL_OF(ConvertFast, 5) {
    __shared__ ThreadTally block;
    const Conversion& job = args.conversion;
    Tile tile(job);
    const ColumnRule& rule = job.rules.columns[tile.index];
    uint32_t waiting = 0;
    for (uint32_t i = 0; i < ROWS_EACH; i++) waiting |= uint32_t(tile.row(i) < job.table.rows) << i;
    if (job.rules.has_fast_path[tile.index]) {
        if (threadIdx.x == 0) block = no_evidence();
        __syncthreads();
        Column column(job.table, tile.index, rule.width);
        FastPath fast_path(rule);
        // Each field is three dependent loads away, so all are located before any is read.
        Span spans[ROWS_EACH];
#pragma unroll
        for (uint32_t i = 0; i < ROWS_EACH; i++)
            spans[i] = locate(job, rule.source, lesser(tile.row(i), job.table.rows - 1)).span;
#pragma unroll
        for (uint32_t i = 0; i < ROWS_EACH; i++) {
            Window window;
            load_words(job.table.text + spans[i].start, window.words);
            uint64_t cell = span_bits(spans[i]);
            if (!(waiting >> i & 1) || !fast_path.read(window, spans[i].length, tile.row(i), cell)) continue;
            column.statuses[tile.row(i)] = Status::Valid;
            column.store(tile.row(i), cell);
            waiting ^= 1u << i;
        }
        pool_evidence(block, fast_path.evidence(*job.rules.spellings));
        __syncthreads();
        add_to_tally(job, job.tallies[tile.index], block, fast_path.is_declared);
    }
    job.waiting[grid_thread()] = waiting;
}

template <bool IS_RARE>
DEVICE void convert_row(const Conversion& job, const Column& column, uint32_t row, CellReader<IS_RARE>& reader,
                        uint32_t* pad) {
    const ColumnRule& rule = reader.rule;
    bool is_label = rule.source >= SOURCE_LABELS && rule.source != SOURCE_ABSENT;
    Field field = is_label ? locate_label(job, rule.source - SOURCE_LABELS, row) : locate(job, rule.source, row);
    Bytes text = nearby(bytes_at(job.table.text, field.span), pad);
    if ((rule.flags & RULE_FORMULAS) && is_formula(text)) {
        reader.seen.traits |= TRAIT_PRESENT | TRAIT_FORMULA;
        text = text.after(2).first(text.length - 3);
        field = {{field.span.start + 2, text.length}, true};
    }
    Status status = reader.read(text, field.quoted, row);
    column.statuses[row] = status;
    column.store(row, status != Status::Valid   ? 0
                      : rule.kind == Kind::Text ? span_bits(field.span)
                                                : uint128(reader.cell));
}

// Converts a block's waiting rows, if IS_RARE describes its column. Has barriers.
template <bool IS_RARE> DEVICE void convert_waiting(const Conversion& job) {
    __shared__ uint32_t pads[BLOCK][PAD_WORDS];
    __shared__ ThreadTally block;
    __shared__ ColumnRule rule;
    uint32_t waiting = job.waiting[grid_thread()];
    if (!__syncthreads_or(waiting != 0)) return;
    Tile tile(job);
    if (threadIdx.x == 0) {
        block = no_evidence();
        rule = job.rules.columns[tile.index];
    }
    __syncthreads();
    if (((rule.flags & RULE_RARE) != 0) != IS_RARE) return;

    CellReader<IS_RARE> reader{job.rules, rule, no_evidence(), 0, false, 0, 0, 0};
    Column column(job.table, tile.index, rule.width);
#pragma unroll 1
    for (; waiting != 0; waiting &= waiting - 1)
        convert_row(job, column, tile.row(lowest_bit(waiting)), reader, pads[threadIdx.x]);
    if constexpr (IS_RARE) {
        uint32_t cut = warp_sum(reader.cut), votes = warp_sum(reader.votes), ambiguous = warp_sum(reader.ambiguous);
        if (lane() == 0) {
            atomicAdd(&job.tallies[tile.index].cut, cut);
            atomicAdd(&job.tallies[tile.index].votes, votes);
            atomicAdd(&job.tallies[tile.index].ambiguous, ambiguous);
        }
    }
    pool_evidence(block, reader.seen);
    __syncthreads();
    add_to_tally(job, job.tallies[tile.index], block, reader.is_declared());
}

// The same blocks, for the rows that are still waiting.
KERNEL_OF(Convert, 3) { convert_waiting<false>(args.conversion); }

// The same again, for the columns that have any of RULE_RARE.
KERNEL_OF(ConvertRare, 3) { convert_waiting<true>(args.conversion); }

// A thread for each row. Rejects the records whose declared columns refused a value.
KERNEL(RejectRows) {
    uint32_t row = grid_thread(), mismatches = 0, violations = 0;
    if (row >= args.table.rows) return;
    for (uint32_t index = 0; index < args.table.columns; index++) {
        if (!(args.rules[index].flags & RULE_DECLARED)) continue;
        Status status = Column(args.table, index, 0).statuses[row];
        mismatches += status == Status::Mismatch;
        violations += status == Status::Violation;
    }
    if (mismatches + violations == 0) return;
    Record& record = args.records[args.rows[row].record];
    record.verdict = VERDICT_BAD_VALUES;
    record.mismatches = mismatches;
    record.violations = violations;
}

// A thread for each row. A fence ends each input but the last, and is no record of the user's.
KERNEL(RenumberRows) {
    if (grid_thread() >= args.count) return;
    Row& row = args.rows[grid_thread()];
    row.ordinal -= input_of(args.inputs, args.records[row.record]);
}
