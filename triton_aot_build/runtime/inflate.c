/* Unpacks a zlib stream (RFC 1950 and 1951) of known size. No input makes it read or write out of bounds. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { MAX_CODE_BITS = 15, QUICK_BITS = 10, LITERAL_SYMBOLS = 288, DISTANCE_SYMBOLS = 32, END_OF_BLOCK = 256 };

typedef struct {
    const uint8_t *input;
    size_t size, position; /* past the end it reads zeros, and `position` shows that */
    uint64_t bits;
    unsigned count;
} bit_reader;

typedef struct {
    uint16_t quick[1 << QUICK_BITS]; /* symbol << 4 | length, for short codes */
    uint16_t per_length[MAX_CODE_BITS + 1], sorted[LITERAL_SYMBOLS];
} huffman_code;

static inline void refill(bit_reader *reader) {
    for (; reader->count <= 56; reader->count += 8, reader->position++) {
        if (reader->position < reader->size) reader->bits |= (uint64_t)reader->input[reader->position] << reader->count;
    }
}

static inline unsigned take_bits(bit_reader *reader, unsigned count) {
    if (reader->count < count) refill(reader);
    unsigned value = (unsigned)(reader->bits & ((1u << count) - 1));
    reader->bits >>= count;
    reader->count -= count;
    return value;
}

static bool build_code(huffman_code *code, const uint8_t *lengths, unsigned num_symbols) {
    unsigned next = 0, used = 0;
    memset(code, 0, sizeof *code);
    for (unsigned length = 1; length <= MAX_CODE_BITS; length++, next <<= 1) {
        for (unsigned symbol = 0; symbol < num_symbols; symbol++) {
            if (lengths[symbol] != length) continue;
            if (next >> length) return false;
            unsigned reversed = 0;
            for (unsigned bit = 0; bit < length; bit++) reversed |= (next >> bit & 1) << (length - 1 - bit);
            for (; length <= QUICK_BITS && reversed < 1u << QUICK_BITS; reversed += 1u << length)
                code->quick[reversed] = (uint16_t)(symbol << 4 | length);
            code->sorted[used++] = (uint16_t)symbol;
            code->per_length[length]++;
            next++;
        }
    }
    return true;
}

/* Returns LITERAL_SYMBOLS, which no alphabet holds, for bits that are no code. */
static inline unsigned take_symbol(bit_reader *reader, const huffman_code *code) {
    if (reader->count < MAX_CODE_BITS) refill(reader);
    unsigned entry = code->quick[reader->bits & ((1 << QUICK_BITS) - 1)], rank = 0, skipped = 0;
    if (entry) {
        take_bits(reader, entry & 15);
        return entry >> 4;
    }
    for (unsigned length = 1; length <= MAX_CODE_BITS; length++) {
        rank = rank << 1 | take_bits(reader, 1);
        if (rank < code->per_length[length]) return code->sorted[skipped + rank];
        rank -= code->per_length[length];
        skipped += code->per_length[length];
    }
    return LITERAL_SYMBOLS;
}

static bool read_codes(bit_reader *reader, bool fixed, huffman_code *literals, huffman_code *distances) {
    static const uint8_t order[19] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = {0};
    unsigned num_literals = fixed ? (unsigned)LITERAL_SYMBOLS : take_bits(reader, 5) + 257;
    unsigned total = num_literals + (fixed ? (unsigned)DISTANCE_SYMBOLS : take_bits(reader, 5) + 1);
    if (fixed) {
        for (unsigned i = 0; i < total; i++) lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
    } else {
        for (unsigned i = 0, count = take_bits(reader, 4) + 4; i < count; i++)
            lengths[order[i]] = (uint8_t)take_bits(reader, 3);
        if (!build_code(literals, lengths, sizeof order)) return false;
        for (unsigned i = 0; i < total;) {
            unsigned symbol = take_symbol(reader, literals);
            if (symbol > 18 || (symbol == 16 && i == 0)) return false;
            unsigned run = symbol < 16 ? 1 : symbol == 18 ? take_bits(reader, 7) + 11 : take_bits(reader, symbol - 14) + 3;
            if (run > total - i) return false;
            memset(lengths + i, symbol < 16 ? (int)symbol : symbol == 16 ? lengths[i - 1] : 0, run);
            i += run;
        }
    }
    return build_code(literals, lengths, num_literals) &&
           build_code(distances, lengths + num_literals, total - num_literals);
}

/* Lengths and distances come in groups of 1 << group_bits symbols, each with one more extra bit than the last. */
static inline size_t take_grouped(bit_reader *reader, unsigned symbol, unsigned group_bits) {
    unsigned group = 1u << group_bits;
    if (symbol < 2 * group) return symbol;
    unsigned extra = (symbol >> group_bits) - 1;
    return ((size_t)(group + symbol % group) << extra) + take_bits(reader, extra);
}

static bool read_coded_block(bit_reader *reader, bool fixed, uint8_t *output, size_t size, size_t *filled) {
    huffman_code literals, distances;
    size_t at = *filled;
    if (!read_codes(reader, fixed, &literals, &distances)) return false;
    for (unsigned symbol; (symbol = take_symbol(reader, &literals)) != END_OF_BLOCK;) {
        if (symbol > 285 || at == size) return false;
        if (symbol < END_OF_BLOCK) {
            output[at++] = (uint8_t)symbol;
            continue;
        }
        size_t length = symbol == 285 ? 258 : take_grouped(reader, symbol - 257, 2) + 3;
        if ((symbol = take_symbol(reader, &distances)) > 29) return false;
        size_t distance = take_grouped(reader, symbol, 1) + 1;
        if (distance > at || length > size - at) return false;
        for (; length; length--, at++) output[at] = output[at - distance];
    }
    *filled = at;
    return true;
}

static bool read_stored_block(bit_reader *reader, uint8_t *output, size_t size, size_t *filled) {
    take_bits(reader, reader->count % 8);
    unsigned length = take_bits(reader, 16);
    if ((length ^ take_bits(reader, 16)) != 0xffff || length > size - *filled) return false;
    while (length--) output[(*filled)++] = (uint8_t)take_bits(reader, 8);
    return true;
}

static uint32_t adler32_of(const uint8_t *data, size_t size) {
    uint64_t sum = 1, sum_of_sums = 0;
    for (size_t i = 0; i < size; i++) {
        sum_of_sums += sum += data[i];
        if (i % 65536 == 65535) sum %= 65521, sum_of_sums %= 65521;
    }
    return (uint32_t)(sum_of_sums % 65521 << 16 | sum % 65521);
}

static bool inflate_exactly(const uint8_t *input, size_t input_size, uint8_t *output, size_t size) {
    bit_reader reader = {input, input_size, 0, 0, 0};
    size_t filled = 0;
    uint32_t checksum = 0;
    if ((take_bits(&reader, 16) & 0x200f) != 8) return false;
    for (bool last = false; !last;) {
        last = take_bits(&reader, 1);
        unsigned type = take_bits(&reader, 2);
        if (type == 3 || !(type ? read_coded_block(&reader, type == 1, output, size, &filled)
                                : read_stored_block(&reader, output, size, &filled)))
            return false;
    }
    take_bits(&reader, reader.count % 8);
    for (int i = 0; i < 4; i++) checksum = checksum << 8 | take_bits(&reader, 8);
    return filled == size && reader.position - reader.count / 8 == input_size && checksum == adler32_of(output, size);
}
