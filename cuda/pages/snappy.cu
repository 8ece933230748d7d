// Snappy. A warp takes a piece, through a window of 32 places: every lane looks for a match at its
// own place, the warp picks among them from the left, and every lane writes its own part.

#include "../primitives/bytes.cuh"

constexpr uint32_t HASH_BITS = 13;
constexpr uint32_t MIN_MATCH = 4;
// A lane compares this far alone; the warp extends a match that gets there, up to what one tag can copy.
constexpr uint32_t LANE_MATCH = 12, MAX_MATCH = 64;

struct Match {
    uint32_t offset, length;

    DEVICE bool has_short_tag() const { return length < 12 && offset < 2048; }
};

// This lane's match, of length 0 if it has none. Enters the window's places in the table.
DEVICE Match find_match(uint16_t* table, Bytes input, uint32_t window, uint8_t& byte) {
    uint32_t at = window + lane(), mine[LANE_MATCH / 4] = {}, theirs[LANE_MATCH / 4];
    if (at < input.length) load_words(input.data + at, mine);
    byte = uint8_t(mine[0]);
    bool active = at + MIN_MATCH <= input.length;
    uint32_t hash = mine[0] * 0x9e3779b1 >> (32 - HASH_BITS);

    // The nearest earlier place with the hash may be in the window. The last one enters the table,
    // so that the output does not depend on timing.
    uint32_t peers = lanes_where(active);
#pragma unroll
    for (uint32_t bit = 0; bit < HASH_BITS; bit++) {
        uint32_t set = lanes_where(hash >> bit & 1);
        peers &= hash >> bit & 1 ? set : ~set;
    }
    uint32_t candidate = peers & lanes_below() ? window + highest_bit(peers & lanes_below()) : table[hash];
    __syncwarp();
    if (active && peers >> lane() == 1) table[hash] = at;
    __syncwarp();
    if (!active || candidate >= at) return {};

    load_words(input.data + candidate, theirs);
    uint32_t length = LANE_MATCH;
#pragma unroll
    for (uint32_t i = LANE_MATCH / 4; i-- > 0;)
        if (mine[i] != theirs[i]) length = 4 * i + lowest_bit(mine[i] ^ theirs[i]) / 8;
    length = lesser(length, input.length - at);
    return {at - candidate, length >= MIN_MATCH ? length : 0};
}

// The full length of a match of LANE_MATCH at `at`, two bytes to a lane.
DEVICE uint32_t extend(Bytes input, uint32_t at, uint32_t offset) {
    uint32_t limit = lesser(MAX_MATCH, input.length - at), length = LANE_MATCH + 2 * lane();
    if (length < limit) {
        const uint8_t* mine = input.data + at + length;
        const uint8_t* theirs = mine - offset;
        limit = mine[0] != theirs[0] ? length : mine[1] != theirs[1] ? length + 1 : limit;
    }
    return warp_min(limit);
}

// The warp writes a literal of any length, and gives the bytes that it took.
DEVICE uint32_t write_literal(uint8_t* to, const uint8_t* from, uint32_t length) {
    if (length == 0) return 0;
    uint32_t code = length - 1, header = code < 60 ? 1 : code < 256 ? 2 : 3;
    uint32_t tag = code < 60 ? code << 2 : (58 + header) << 2 | code << 8;
    if (lane() < header) to[lane()] = uint8_t(tag >> 8 * lane());
    if (length > 2 * WARP) {
        team_copy(to + header, from, length, lane(), WARP);
    } else {
        for (uint32_t i = lane(); i < length; i += WARP) to[header + i] = from[i];
    }
    return header + length;
}

// Writes the chosen matches and the literal bytes between them, and gives the bytes that they took.
DEVICE uint32_t write_window(uint8_t* to, uint32_t chosen, uint32_t literal, Match match, uint8_t byte) {
    uint32_t openers = literal & ~(literal << 1), long_tags = chosen & lanes_where(!match.has_short_tag());
    auto size = [&](uint32_t lanes) { return __popc(literal & lanes) + __popc(openers & lanes) + 2 * __popc(chosen & lanes) + __popc(long_tags & lanes); };
    to += size(lanes_below());
    if (literal >> lane() & 1) {
        if (openers >> lane() & 1) *to++ = (lowest_bit(chosen >> lane()) - 1) << 2;
        *to = byte;
    } else if (chosen >> lane() & 1) {
        to[0] = match.has_short_tag() ? 1 | (match.length - 4) << 2 | match.offset >> 8 << 5 : 2 | (match.length - 1) << 2;
        to[1] = uint8_t(match.offset);
        if (!match.has_short_tag()) to[2] = match.offset >> 8;
    }
    return size(ALL_LANES);
}

// A block, of one warp, for each piece. It writes no length prefix, so pieces can be joined.
KERNEL_OF(Compress, WARP, 1) {
    __shared__ uint4 table_memory[(sizeof(uint16_t) << HASH_BITS) / sizeof(uint4)];
    for (uint32_t i = lane(); i < sizeof(table_memory) / sizeof(uint4); i += WARP) table_memory[i] = {};
    __syncwarp();
    uint16_t* table = reinterpret_cast<uint16_t*>(table_memory);
    Piece piece = args.pieces[blockIdx.x];
    uint32_t section = args.section_lengths[piece.section];
    Bytes input{args.from + piece.from, lesser<uint32_t>(PIECE_BYTES, section - lesser(section, piece.skipped))};
    uint8_t* out = args.to + piece.to;

    uint32_t written = 0, done = 0; // bytes of output, and the input that they stand for
    for (uint32_t window = 0; window < input.length; window = greater<uint32_t>(window + WARP, done)) {
        uint8_t byte;
        Match match = find_match(table, input, window, byte);
        // A match yields to a much longer one that starts a byte later.
        uint32_t later = from_lane(match.length, lesser<uint32_t>(lane() + 1, WARP - 1));
        uint32_t found = lanes_where(match.length > 0 && later <= match.length + 1);
        if (found == 0) continue;

        uint32_t chosen = 0, literal = 0, next = lowest_bit(found);
        written += write_literal(out + written, input.data + done, window + next - done);
        while (next < WARP && found >> next != 0) {
            uint32_t owner = next + lowest_bit(found >> next), length = from_lane(match.length, owner);
            if (length == LANE_MATCH) {
                length = extend(input, window + owner, from_lane(match.offset, owner));
                if (lane() == owner) match.length = length;
            }
            chosen |= 1u << owner;
            literal |= (1u << owner) - (1u << next);
            next = owner + length;
        }
        written += write_window(out + written, chosen, literal, match, byte);
        done = window + next;
    }
    written += write_literal(out + written, input.data + done, input.length - done);
    if (lane() == 0) args.compressed_lengths[blockIdx.x] = written;
}
