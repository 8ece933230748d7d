// Runs a program over a chunk's rows, and gathers those that it keeps.

#include "../primitives/block.cuh"
#include "operations.cuh"

// One thread's registers, which interleave with its neighbours' so that a warp's accesses coalesce.
struct Registers {
    const Evaluate& args;

    DEVICE size_t slot(uint32_t index) const {
        return (size_t(blockIdx.x) * args.registers + index) * BLOCK + threadIdx.x;
    }

    DEVICE Cell operator[](uint32_t operand) const {
        if (!(operand & OPERAND_CONSTANT))
            return {reinterpret_cast<const int128*>(args.register_bits)[slot(operand)],
                    args.register_statuses[slot(operand)]};
        return constant_cell(args.constants[operand & ~OPERAND_CONSTANT]);
    }

    DEVICE void set(uint32_t index, Cell cell) const {
        reinterpret_cast<int128*>(args.register_bits)[slot(index)] = cell.bits;
        args.register_statuses[slot(index)] = cell.status;
    }
};

DEVICE Cell load_column(const Evaluate& args, uint32_t index, uint32_t row) {
    const ColumnRule& rule = args.rules[index];
    Column column(args.read, index, rule.width);
    if (!column.is_valid(row)) return null_cell();
    return rule.kind == Kind::Text ? text_cell(column.as<Span>(row)) : load_cell(column, rule.kind, row);
}

DEVICE void store_column(const Evaluate& args, uint32_t index, uint32_t row, Cell cell, const Strings& text) {
    Storage storage = args.derived_storages[index];
    Column column(args.derived, index, storage.width);
    uint128 bits = storage.kind == Kind::Text ? span_bits(text.span(cell)) : uint128(cell.bits);
    if (storage.kind == Kind::Float && storage.width == 4) bits = __float_as_uint(float(cell.as_float()));
    column.statuses[row] = cell.status;
    column.store(row, cell.status == Status::Valid ? bits : 0);
}

// Gives the row's counts: whether it is kept, and whether it has overflowed, which rejects its record.
DEVICE uint64_t evaluate_row(const Evaluate& args, uint32_t row) {
    Registers registers{args};
    Strings text{args.read.text, args.literals_at, args.arena};
    Record& record = args.records[args.rows[row].record];
    uint64_t number = args.first_record + args.rows[row].ordinal;
    bool is_kept = true;
    for (uint32_t place = 0; place < args.length; place++) {
        Instruction instruction = args.instructions[place];
        Cell a = registers[instruction.operands[0]];
        if (instruction.op == Op::Load) {
            registers.set(instruction.to, load_column(args, instruction.detail, row));
        } else if (instruction.op == Op::Line) {
            registers.set(instruction.to, exact_cell(args.first_line + record.line));
        } else if (instruction.op == Op::IsMarked) {
            uint64_t bit = args.first_line % 64 + record.line;
            registers.set(instruction.to,
                          exact_cell(args.marks[bit / 64 * LINE_SETS + instruction.detail] >> bit % 64 & 1));
        } else if (instruction.op < Op::Load) {
            Cell b = registers[instruction.operands[1]], c = registers[instruction.operands[2]];
            Cell result = apply(place, instruction, a, b, c, number, args.constants, text);
            if (result.status == NO_ROOM) return 0;
            registers.set(instruction.to, result);
        } else if (a.status == Status::Mismatch) {
            record.verdict = VERDICT_OVERFLOW, record.mismatches = 1, record.first_field = uint32_t(a.bits);
            return packed_count(COUNT_LISTED, 1);
        } else if (instruction.op == Op::Store) {
            store_column(args, instruction.detail, row, a, text);
        } else {
            is_kept &= a.is(true);
        }
    }
    return packed_count(COUNT_ROWS, is_kept);
}

// Any number of blocks, each with its own registers. They share out the tiles of BLOCK rows.
KERNEL_OF(Evaluate, 3) {
    __shared__ PerWarp<uint64_t> shared;
    for (uint32_t tile = blockIdx.x; tile * BLOCK < args.read.rows; tile += gridDim.x) {
        uint32_t row = tile * BLOCK + threadIdx.x;
        uint64_t mine = row < args.read.rows ? evaluate_row(args, row) : 0;
        ScanResult<uint64_t> sums = block_sum(shared, mine);
        if (row < args.read.rows)
            args.ranks[row] = unpacked(mine).of[COUNT_ROWS] ? unpacked(sums.before).of[COUNT_ROWS] : NONE;
        if (threadIdx.x == 0) args.tile_counts[tile] = unpacked(sums.total);
    }
}

// A thread for each row, once the counts are scanned.
KERNEL(ListKept) {
    uint32_t row = grid_thread();
    if (row < args.rows && args.ranks[row] != NONE)
        args.positions[args.tile_counts[blockIdx.x].of[COUNT_ROWS] + args.ranks[row]] = row;
}

// A block for each column of each TILE_ROWS rows of the result. Strings stay where they are.
KERNEL(GatherRows) {
    uint32_t index = blockIdx.x % args.to.columns, first_row = blockIdx.x / args.to.columns * TILE_ROWS;
    uint32_t source = args.sources[index], width = args.storages[index].width;
    Column to(args.to, index, width);
    Column from = source < args.from.columns ? Column(args.from, source, width)
                                             : Column(args.derived, source - args.from.columns, width);
    for (uint32_t row = first_row + threadIdx.x; row < lesser<uint32_t>(args.to.rows, first_row + TILE_ROWS);
         row += BLOCK) {
        uint32_t position = args.positions[row];
        to.statuses[row] = from.statuses[position];
        to.store(row, from.bits(position));
    }
}
