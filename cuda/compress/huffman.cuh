// A Huffman code for a block's literals (RFC 8878, section 4.2). A warp makes it: all lanes must make each call.
#pragma once

#include "fse.cuh"

namespace zstd {

constexpr uint32_t BYTE_VALUES = 256, MAX_WORD_BITS = 11;

struct HuffmanCode {
    uint32_t counts[BYTE_VALUES];
    uint16_t words[BYTE_VALUES]; // above four bits for the length
    uint8_t lengths[BYTE_VALUES];
    uint8_t sorted[BYTE_VALUES]; // the bytes that occur, from the rarest
    // The tree. Inner nodes are numbered as they are made, so the root is the last.
    uint32_t inner_counts[BYTE_VALUES];
    uint8_t leaf_parents[BYTE_VALUES], inner_parents[BYTE_VALUES];

    // Returns the number of distinct bytes.
    DEVICE uint32_t sort() {
        uint32_t present = 0;
        for (uint32_t byte = lane(); byte < BYTE_VALUES; byte += WARP) {
            lengths[byte] = 0;
            if (counts[byte] == 0) continue;
            // Counting down from one less puts the absent bytes last.
            uint32_t key = (counts[byte] - 1) << 8 | byte, rank = 0;
#pragma unroll 8
            for (uint32_t other = 0; other < BYTE_VALUES; other++) rank += ((counts[other] - 1) << 8 | other) < key;
            sorted[rank] = byte;
            present++;
        }
        __syncwarp();
        return warp_sum(present);
    }

    // Leaves and inner nodes are each in order, so the two rarest are at their fronts. One lane calls it.
    DEVICE void grow_tree(uint32_t leaves, uint32_t least_count) {
        uint32_t leaf = 0, inner = 0;
        for (uint32_t made = 0; made + 1 < leaves; made++) {
            uint32_t sum = 0;
            for (uint32_t child = 0; child < 2; child++) {
                uint32_t of_leaf = leaf < leaves ? greater(counts[sorted[leaf]], least_count) : NONE;
                uint32_t of_inner = inner < made ? inner_counts[inner] : NONE;
                if (of_leaf <= of_inner) {
                    leaf_parents[leaf++] = made;
                } else {
                    inner_parents[inner++] = made;
                }
                sum += lesser(of_leaf, of_inner);
            }
            inner_counts[made] = sum;
        }
    }

    // Returns the longest code length. Rare bytes' counts are raised until no code word is too long.
    DEVICE uint32_t choose_lengths(uint32_t leaves, uint32_t total) {
        for (uint32_t least_count = (total >> MAX_WORD_BITS) + 1;; least_count += least_count / 2 + 1) {
            if (lane() == 0) grow_tree(leaves, least_count);
            __syncwarp();
            uint32_t longest = 0;
            for (uint32_t leaf = lane(); leaf < leaves; leaf += WARP) {
                uint32_t length = 1;
                for (uint32_t node = leaf_parents[leaf]; node != leaves - 2; node = inner_parents[node]) length++;
                lengths[sorted[leaf]] = length;
                longest = greater(longest, length);
            }
            __syncwarp();
            longest = warp_max(longest);
            if (longest <= MAX_WORD_BITS) return longest;
        }
    }

    // The longest words come first, and those of one length in the order of their bytes. A lane takes each length.
    DEVICE void choose_words(uint32_t longest) {
        uint32_t length = lane() < longest ? longest - lane() : NONE, count = 0;
        for (uint32_t byte = 0; byte < BYTE_VALUES; byte++) count += lengths[byte] == length;
        uint32_t used = count << lane();
        uint32_t word = (warp_running_sum(used) - used) >> lane();
        for (uint32_t byte = 0; count > 0 && byte < BYTE_VALUES; byte++)
            if (lengths[byte] == length) words[byte] = word++ << 4 | length;
        __syncwarp();
    }

    DEVICE uint32_t coded_bits() const {
        uint32_t bits = 0;
        for (uint32_t byte = lane(); byte < BYTE_VALUES; byte += WARP) bits += counts[byte] * lengths[byte];
        return warp_sum(bits);
    }

    // Writes the weights of all bytes before the last that occurs. Returns their size, or 0 if the format
    // has no way to write them. One lane calls it, and it writes less than 320 bytes.
    DEVICE uint32_t describe(FseTable& table, uint32_t longest, uint8_t* to) const {
        constexpr uint32_t MOST_DIRECT = 128, WEIGHTS_LOG = 6;
        auto weight = [&](uint32_t byte) { return lengths[byte] == 0 ? 0 : longest + 1 - lengths[byte]; };
        uint32_t count = BYTE_VALUES - 1;
        while (lengths[count] == 0) count--;
        if (count <= MOST_DIRECT) {
            to[0] = MOST_DIRECT - 1 + count;
            for (uint32_t byte = 0; byte < count; byte += 2)
                to[1 + byte / 2] = weight(byte) << 4 | (byte + 1 < count ? weight(byte + 1) : 0);
            return 1 + (count + 1) / 2;
        }

        for (uint32_t& occurrences : table.counts) occurrences = 0;
        for (uint32_t byte = 0; byte < count; byte++) table.counts[weight(byte)]++;
        if (table.counts[weight(0)] == count) return 0;
        table.build(count, WEIGHTS_LOG);
        BitWriter out{table.describe(to + 1)};
        // Two states take turns, and `due` is always that of the next weight.
        uint32_t due = table.last_state(weight(count - 1)), other = table.last_state(weight(count - 2));
        for (uint32_t byte = count - 2; byte-- > 0;) {
            uint32_t state = due;
            Bits bits = table.encode(state, weight(byte));
            out.put(uint32_t(bits.value), bits.count);
            due = other;
            other = state;
        }
        out.put(due, WEIGHTS_LOG);
        out.put(other, WEIGHTS_LOG);
        out.put(1, 1);
        uint32_t size = out.finish() - to;
        to[0] = size - 1;
        return size <= MOST_DIRECT ? size : 0;
    }
};

} // namespace zstd
