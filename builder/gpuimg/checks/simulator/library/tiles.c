// The instructions with which a whole warp works on small matrices. The manual's "Matrix Fragments" has the layouts.
// In each, a group of four lanes holds one row, or for B one column.

#include <string.h>

#include "instructions.h"
#include "simulator.h"

struct tiles {
    float a[16][16], b[8][16];
    u16 rows[32][8];
};

// A lane may go on to its next such instruction while others still read, so a warp uses two by turns.
static struct tiles *tiles_of(struct thread *thread) {
    static struct tiles tiles[32][2];
    return &tiles[thread->number / 32][thread->tiles_used++ % 2];
}

static void meet_whole_warp(struct thread *thread) {
    if (~gpuimg_meet_warp(thread, ~0u, 0, 0).lanes) gpuimg_fault("only a part of a warp worked on a matrix");
}

void gpuimg_load_matrices(struct thread *thread, const void *row, u32 count, pred is_transposed, u32 *results) {
    struct tiles *tiles = tiles_of(thread);
    u32 group = lane_of(thread) / 4, first = lane_of(thread) % 4 * 2;
    if (row) memcpy(tiles->rows[lane_of(thread)], row, sizeof *tiles->rows);
    meet_whole_warp(thread);
    for (u32 matrix = 0; matrix < count; matrix++) {
        u16(*rows)[8] = &tiles->rows[8 * matrix];
        results[matrix] = is_transposed ? rows[first][group] | (u32)rows[first + 1][group] << 16
                                        : rows[group][first] | (u32)rows[group][first + 1] << 16;
    }
}

void gpuimg_store_matrices(struct thread *thread, void *row, u32 count, pred is_transposed, const u32 *values) {
    struct tiles *tiles = tiles_of(thread);
    u32 group = lane_of(thread) / 4, first = lane_of(thread) % 4 * 2;
    for (u32 matrix = 0; matrix < count; matrix++) {
        u16(*rows)[8] = &tiles->rows[8 * matrix];
        for (u32 half = 0; half < 2; half++)
            *(is_transposed ? &rows[first + half][group] : &rows[group][first + half]) = values[matrix] >> 16 * half;
    }
    meet_whole_warp(thread);
    if (row) memcpy(row, tiles->rows[lane_of(thread)], sizeof *tiles->rows);
    meet_whole_warp(thread);  // so that no lane reads a row before another has written it
}

// Writes the numbers of one register into a row, of which it holds the given part.
static void unpack(u32 bits, enum tile_type type, u32 part, u32 lane, float *row) {
    if (type == TILE_tf32) {
        row[4 * part + lane % 4] = from_f32(bits & 0xffffe000);
        return;
    }
    for (int half = 0; half < 2; half++, bits >>= 16)
        row[8 * part + lane % 4 * 2 + half] = type == TILE_f16 ? from_f16(bits) : from_bf16(bits);
}

void gpuimg_multiply_tiles(struct thread *thread, enum tile_type type, u32 parts, const u32 *a, const u32 *b,
                           double sums[4]) {
    struct tiles *tiles = tiles_of(thread);
    u32 lane = lane_of(thread), group = lane / 4, depth = parts * (type == TILE_tf32 ? 4 : 8);
    for (u32 part = 0; part < parts; part++) {
        unpack(a[2 * part], type, part, lane, tiles->a[group]);
        unpack(a[2 * part + 1], type, part, lane, tiles->a[group + 8]);
        unpack(b[part], type, part, lane, tiles->b[group]);
    }
    meet_whole_warp(thread);
    for (u32 place = 0; place < 4; place++) {
        const float *row = tiles->a[group + place / 2 * 8], *column = tiles->b[lane % 4 * 2 + place % 2];
        for (u32 i = 0; i < depth; i++) sums[place] += (double)row[i] * column[i];
    }
}
