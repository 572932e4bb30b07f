// The fused product: inner products of two tiles of points, the kernel's map, and a second product with some weights.
//
// The host defines
//   MAP(t)  the kernel, as a function of t and of the constants c
//   RADIAL  1 if t is a squared distance, and 0 if it is an inner product
//   BANDS   how many times 16 outputs there are at most, or 0 to store the kernel's values
//   TILE    128, the points in a tile
//   SLAB    16, the features that are in local memory at once
//
// A tile holds a line of TILE floats for each feature, and then one of squared norms. It is padded with zeros.
// A work-group of 16 × 16 items takes one of its "own" tiles, and a run of the "other" ones. An item has 8 × 8 of their pairs in registers.

#define LINE (TILE / 4) // in float4

// An item's eight points of a line are two fours, half a line apart, so that neighbouring items read neighbouring banks.
#define EIGHT(line, item) ((float8)((line)[item], (line)[LINE / 2 + (item)]))
#define POINT(item, j) ((j) / 4 * (TILE / 2) + 4 * (item) + (j) % 4)
#define STORE(line, item, v) ((line)[item] = (v).lo, (line)[LINE / 2 + (item)] = (v).hi)

// As on the processor, a value under exp(-43) is 0. That also keeps an infinite distance from making NaN.
float8 flushed(float8 exponent, float8 value) { return select(value, (float8)0, exponent < -43.0f); }

float8 gaussian(float8 exponent) { return flushed(exponent, exp(exponent)); }

// (1 + a·s + b·s²)·exp(-s)
float8 matern(float8 s, float a, float b) { return flushed(-s, (1 + (a + b * s) * s) * exp(-s)); }

float8 power(float8 base, int degree) {
	float8 product = base;
	for (int i = 1; i < degree; i++) product *= base;
	return product;
}

// squares turns the inner products of an item's own points with one other into squared distances.
// One that is under 1/1024 of the norms has lost too many digits, and is measured again directly.
float8 squares(float8 dots, float8 norms, global const float4 *own, global const float *other, int x, int depth) {
	norms += other[depth * TILE];
	const float8 expanded = norms - 2 * dots;
	const int8 apart = expanded > norms * (1.0f / 1024);
	if (all(apart)) return expanded;
	float8 direct = 0;
	for (int k = 0; k < depth; k++) {
		const float8 difference = EIGHT(own + k * LINE, x) - other[k * TILE];
		direct += difference * difference;
	}
	return select(direct, expanded, apart);
}

// Each line of out is as long as all the own tiles. It has one for each other point if BANDS is 0, and else one for each run and output.
// weights has a row for each of the others.
kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void product(global const float4 *own, global const float4 *other, constant float *c, global const float *weights, global float4 *out,
             int depth, int others, int run, int outputs) {
	local float4 left[SLAB * LINE], right[SLAB * LINE];
	const int x = get_local_id(0), y = get_local_id(1), item = 16 * y + x;
	const int stride = get_num_groups(0) * LINE, start = get_group_id(1) * run;
	own += get_group_id(0) * (depth + 1) * LINE;
	other += start / TILE * (depth + 1) * LINE;
	out += get_group_id(0) * LINE;
#if BANDS
	local float *slab = (local float *)right;
	float8 sums[BANDS];
#pragma unroll
	for (int b = 0; b < BANDS; b++) sums[b] = 0;
#endif

	for (int first = start; first < min(others, start + run); first += TILE, other += (depth + 1) * LINE) {
		float8 v[8]; // v[j] pairs the item's own points with its other point j
#pragma unroll
		for (int j = 0; j < 8; j++) v[j] = 0;

		// The next slab is on its way from global memory while this one is multiplied.
		float4 next[4] = {own[item], own[256 + item], other[item], other[256 + item]};
		for (int k = SLAB; k <= depth; k += SLAB) {
			barrier(CLK_LOCAL_MEM_FENCE);
			left[item] = next[0], left[256 + item] = next[1], right[item] = next[2], right[256 + item] = next[3];
			barrier(CLK_LOCAL_MEM_FENCE);
			if (k < depth) {
				const int at = k * LINE + item;
				next[0] = own[at], next[1] = own[256 + at], next[2] = other[at], next[3] = other[256 + at];
			}
#pragma unroll
			for (int i = 0; i < SLAB; i++) {
				const float8 a = EIGHT(left + i * LINE, x), b = EIGHT(right + i * LINE, y);
				v[0] += a * b.s0, v[1] += a * b.s1, v[2] += a * b.s2, v[3] += a * b.s3;
				v[4] += a * b.s4, v[5] += a * b.s5, v[6] += a * b.s6, v[7] += a * b.s7;
			}
		}

		// Unrolled, this loop would be too long for a compiler. v moves along instead, since an index that varies would put it in memory.
#pragma unroll 1
		for (int j = 0; j < 8; j++) {
			const int point = first + POINT(y, j);
			float8 values = v[0];
			v[0] = v[1], v[1] = v[2], v[2] = v[3], v[3] = v[4], v[4] = v[5], v[5] = v[6], v[6] = v[7];
#if RADIAL
			values = squares(values, EIGHT(own + depth * LINE, x), own, (global const float *)other + POINT(y, j), x, depth);
#endif
			values = MAP(values);
#if BANDS
			// The values of 16 other points are a slab of the second product, of which an item takes every 16th output.
			barrier(CLK_LOCAL_MEM_FENCE);
			STORE(left + y * LINE, x, values);
#pragma unroll
			for (int b = 0; b < BANDS; b++) {
				const int output = 16 * b + x;
				slab[256 * b + item] = point < others && output < outputs ? weights[point * outputs + output] : 0;
			}
			barrier(CLK_LOCAL_MEM_FENCE);
			if (y < outputs) {
#pragma unroll
				for (int i = 0; i < 16; i++) {
					const float8 a = EIGHT(left + i * LINE, x);
#pragma unroll
					for (int b = 0; b < BANDS; b++) sums[b] += a * slab[256 * b + 16 * i + y];
				}
			}
#else
			if (point < others) STORE(out + point * stride, x, values);
#endif
		}
	}

#if BANDS
#pragma unroll
	for (int b = 0; b < BANDS; b++) {
		if (16 * b + y < outputs) STORE(out + (get_group_id(1) * outputs + 16 * b + y) * stride, x, sums[b]);
	}
#endif
}

// total adds up the runs of a product in order, since atomic additions would change its bits from one launch to the next.
// It gives each own point a row.
kernel void total(global const float *lines, global float *out, int runs) {
	const int point = get_global_id(0), points = get_global_size(0), output = get_global_id(1), outputs = get_global_size(1);
	float sum = 0;
	for (int run = 0; run < runs; run++) sum += lines[(run * outputs + output) * points + point];
	out[point * outputs + output] = sum;
}
