"""`SudokuLayer`, its gradient and `SudokuBackbone` in C++. As a string, it travels with a checkpoint.

A puzzle goes through all the stages before the next one starts, and so stays in the core's cache. The names are
those of the PyTorch layer, which is the reference. `W` is the width and `S` the number of scores.
"""

SOURCE = """
#include <algorithm>
#include <cmath>
#include <memory>

#define EACH(i, n) for (int i = 0; i < (n); i++)
#if defined(__AVX512F__)
constexpr int LANES = 16, ACCUMULATORS = 27, TILE_VECTORS = 3;
#elif defined(__AVX__)
constexpr int LANES = 8, ACCUMULATORS = 12, TILE_VECTORS = 4;
#else
constexpr int LANES = 4, ACCUMULATORS = 12, TILE_VECTORS = 4;
#endif
constexpr int PAIRS = 729, GROUPS = 4 * 81, OWN = W + 4 * S, INNER = 2 * W;
constexpr float SHARPNESS = 3, LIMIT = 20, THIRD = 1.f / 3;

// In the order in which `sudoku_kernel` joins them.
struct Weights {
    float scores[S][W], own[INNER][OWN], own_bias[INNER], line_box_cell[3][INNER][W], down[W][INNER], down_bias[W];
};
struct Ends { float embed[4][W], embed_bias[W], head[W]; };

constexpr int divisor(int n, int most) { return n % most ? divisor(n, most - 1) : most; }
constexpr int lanes_for(int n, int lanes = LANES) { return n % lanes ? lanes_for(n, lanes / 2) : lanes; }

// c[M][N] += a(M, K) @ b[K][N], in tiles that fill the registers. Rows of `b` and `c` may be longer than N.
template <int M, int N, int K, class A, int B, int C> void add_product(float (*c)[C], A a, const float (*b)[B]) {
    constexpr int L = lanes_for(N), COLUMNS = divisor(N / L, TILE_VECTORS), ROWS = divisor(M, ACCUMULATORS / COLUMNS);
    typedef float Vector __attribute__((vector_size(4 * L), aligned(4)));
    for (int m = 0; m < M; m += ROWS) for (int n = 0; n < N; n += COLUMNS * L) {
        Vector sum[ROWS][COLUMNS];
        _Pragma("GCC unroll 27") EACH(i, ROWS) EACH(j, COLUMNS) sum[i][j] = *(Vector*)&c[m + i][n + j * L];
        EACH(k, K) _Pragma("GCC unroll 27") EACH(i, ROWS) EACH(j, COLUMNS)
            sum[i][j] += a(m + i, k) * *(const Vector*)&b[k][n + j * L];
        _Pragma("GCC unroll 27") EACH(i, ROWS) EACH(j, COLUMNS) *(Vector*)&c[m + i][n + j * L] = sum[i][j];
    }
}
template <int N> auto rows(const float (*a)[N]) { return [a](int i, int j) { return a[i][j]; }; }
template <int N> auto columns(const float (*a)[N]) { return [a](int i, int j) { return a[j][i]; }; }
template <int M, int N> void transpose(float (&to)[N][M], const float (&from)[M][N]) {
    EACH(i, M) EACH(j, N) to[j][i] = from[i][j];
}
template <int M, int N> void clear(float (&a)[M][N]) { EACH(i, M) EACH(j, N) a[i][j] = 0; }

// The four groups of each pair: its digit in its row, column and box, and its cell.
constexpr struct Groups {
    short of[PAIRS][4] = {};
    constexpr Groups() {
        EACH(p, PAIRS) {
            int row = p / 81, column = p / 9 % 9, box = row / 3 * 3 + column / 3, digit = p % 9;
            int places[4] = {9 * row + digit, 9 * column + digit, 9 * box + digit, p / 9};
            EACH(k, 4) of[p][k] = 81 * k + places[k];
        }
    }
} groups;

template <int N, class Term> void group_sums(float (&sums)[GROUPS][N], Term term) {
    clear(sums);
    EACH(p, PAIRS) EACH(k, 4) { _Pragma("omp simd") EACH(j, N) sums[groups.of[p][k]][j] += term(p, k, j); }
}
template <int N> float from_groups(const float (&values)[GROUPS][N], int p, int j) {
    auto& of = groups.of[p];
    return values[of[0]][j] + values[of[1]][j] + values[of[2]][j] + values[of[3]][j];
}
constexpr int matrix_of(int kind) { return std::max(kind - 1, 0); }  // rows and columns share theirs

// For |x| <= LIMIT. Unlike `std::exp`, it is vectorised.
inline float exponential(float x) {
    float y = 1;
    for (int n = 8; n; n--) y = 1 + x * (1.f / 32 / n) * y;
    EACH(i, 5) y *= y;
    return y;
}

// Returns the factor by which it scaled.
inline float normalize(const float* __restrict from, float* __restrict to) {
    float mean = 0, variance = 0;
    _Pragma("omp simd reduction(+:mean)") EACH(j, W) mean += from[j] * (1.f / W);
    _Pragma("omp simd reduction(+:variance)") EACH(j, W) variance += (from[j] - mean) * (from[j] - mean);
    float factor = 1 / std::sqrt(variance / W + 1e-5f);
    _Pragma("omp simd") EACH(j, W) to[j] = (from[j] - mean) * factor;
    return factor;
}

struct Layer {
    alignas(64) float own_input[PAIRS][OWN], scores[PAIRS][S], weights[PAIRS][S], totals[GROUPS][S], sums[GROUPS][W];
    alignas(64) float heard[GROUPS][INNER], inner[PAIRS][INNER], d_own_input[PAIRS][OWN], d_sums[GROUPS][W];
    alignas(64) float scores_t[W][S], own_t[OWN][INNER], line_box_cell_t[3][W][INNER], down_t[INNER][W];
    alignas(64) float states[2][PAIRS][W];  // between the layers of `predict`
    alignas(64) Weights w;
    float scale[PAIRS];

    void load(const Weights& given) {
        w = given;
        transpose(scores_t, w.scores), transpose(own_t, w.own), transpose(down_t, w.down);
        EACH(i, 3) transpose(line_box_cell_t[i], w.line_box_cell[i]);
    }

    // Fills `own_input` with the normalised state and its shares, and `sums` with the groups' sums.
    void read(const float (*__restrict hidden)[W]) {
        EACH(p, PAIRS) scale[p] = normalize(hidden[p], own_input[p]);
        clear(scores);
        add_product<PAIRS, S, W>(scores, rows(own_input), scores_t);
        float *score = scores[0], *weight = weights[0];
        _Pragma("omp simd") EACH(i, PAIRS * S) weight[i] = std::min(std::max(SHARPNESS * score[i], -LIMIT), +LIMIT);
        _Pragma("omp simd") EACH(i, PAIRS * S) weight[i] = exponential(weight[i]);
        group_sums(totals, [&](int p, int, int s) { return weights[p][s]; });
        EACH(g, GROUPS) EACH(s, S) totals[g][s] = 3 / totals[g][s];
        EACH(p, PAIRS) EACH(k, 4) {
            _Pragma("omp simd") EACH(s, S) own_input[p][W + k * S + s] = weights[p][s] * totals[groups.of[p][k]][s];
        }
        group_sums(sums, [&](int p, int, int j) { return own_input[p][j] * THIRD; });
    }

    void forward(const float (*__restrict hidden)[W], float (*__restrict output)[W]) {
        read(hidden);
        EACH(g, GROUPS) EACH(j, INNER) heard[g][j] = w.own_bias[j] / 4;
        EACH(k, 4) add_product<81, INNER, W>(heard + 81 * k, rows(sums + 81 * k), line_box_cell_t[matrix_of(k)]);
        for (int first = 0; first < PAIRS; first += 27) {
            auto part = inner + first;
            EACH(p, 27) { _Pragma("omp simd") EACH(j, INNER) part[p][j] = from_groups(heard, first + p, j); }
            add_product<27, INNER, OWN>(part, rows(own_input + first), own_t);
            EACH(p, 27) EACH(j, INNER) part[p][j] = std::max(part[p][j], 0.f);
            EACH(p, 27) EACH(j, W) output[first + p][j] = hidden[first + p][j] + w.down_bias[j];
            add_product<27, W, INNER>(output + first, rows(part), down_t);
        }
    }

    // `active` is what `forward` left in `inner`. Here `inner`, `heard`, `totals` and `weights` hold gradients.
    void backward(const float (*hidden)[W], const float (*__restrict active)[INNER],
                  const float (*__restrict d_output)[W], float (*__restrict d_hidden)[W], Weights& __restrict d) {
        read(hidden);
        for (int first = 0; first < PAIRS; first += 27) {
            auto part = inner + first;
            add_product<W, INNER, 27>(d.down, columns(d_output + first), active + first);
            EACH(p, 27) EACH(j, W) d.down_bias[j] += d_output[first + p][j];
            EACH(p, 27) EACH(j, INNER) part[p][j] = 0;
            add_product<27, INNER, W>(part, rows(d_output + first), w.down);
            EACH(p, 27) EACH(j, INNER) part[p][j] *= active[first + p][j] > 0;
            add_product<INNER, OWN, 27>(d.own, columns(part), own_input + first);
            EACH(p, 27) EACH(j, OWN) d_own_input[first + p][j] = 0;
            add_product<27, OWN, INNER>(d_own_input + first, rows(part), w.own);
        }
        group_sums(heard, [&](int p, int, int j) { return inner[p][j]; });
        EACH(g, 81) EACH(j, INNER) d.own_bias[j] += heard[g][j];
        clear(d_sums);
        EACH(k, 4) {
            add_product<INNER, W, 81>(d.line_box_cell[matrix_of(k)], columns(heard + 81 * k), sums + 81 * k);
            add_product<81, W, INNER>(d_sums + 81 * k, rows(heard + 81 * k), w.line_box_cell[matrix_of(k)]);
        }
        auto share = [&](int p, int k, int s) { return own_input[p][W + k * S + s]; };
        auto d_share = [&](int p, int k, int s) { return d_own_input[p][W + k * S + s]; };
        group_sums(totals, [&](int p, int k, int s) { return share(p, k, s) * d_share(p, k, s) * THIRD; });
        clear(weights);
        EACH(p, PAIRS) EACH(k, 4) {
            _Pragma("omp simd") EACH(s, S)
                weights[p][s] += share(p, k, s) * (d_share(p, k, s) - totals[groups.of[p][k]][s]);
        }
        EACH(p, PAIRS) EACH(s, S) weights[p][s] *= SHARPNESS * (std::abs(SHARPNESS * scores[p][s]) <= LIMIT);
        add_product<S, W, PAIRS>(d.scores, columns(weights), own_input);
        add_product<PAIRS, W, S>(d_own_input, rows(weights), w.scores);
        EACH(p, PAIRS) {
            float *d_x = d_own_input[p], *x = own_input[p], mean = 0, along_x = 0;
            _Pragma("omp simd") EACH(j, W) d_x[j] += from_groups(d_sums, p, j) * THIRD;
            _Pragma("omp simd reduction(+:mean, along_x)") EACH(j, W) mean += d_x[j], along_x += d_x[j] * x[j];
            _Pragma("omp simd") EACH(j, W)
                d_hidden[p][j] = d_output[p][j] + scale[p] * (d_x[j] - (mean + x[j] * along_x) * (1.f / W));
        }
    }
};

typedef float State[PAIRS][W], Inner[PAIRS][INNER];

// Deals the puzzles out to OpenMP's threads, which are PyTorch's own. Each thread keeps its memory between calls.
template <class Work> void in_parts(int parts, int count, const Weights& weights, Work work) {
    _Pragma("omp parallel for num_threads(parts)") EACH(part, parts) {
        static thread_local auto layer = std::make_unique<Layer>();
        layer->load(weights);
        for (int i = part; i < count; i += parts) work(*layer, i, part);
    }
}

// `inner` may be null if no gradient will be asked for.
extern "C" void forward(int parts, int count, const Weights* weights, const State* hidden, State* output,
                        Inner* inner) {
    in_parts(parts, count, *weights, [&](Layer& layer, int i, int) {
        layer.forward(hidden[i], output[i]);
        if (inner) std::copy_n(layer.inner[0], PAIRS * INNER, inner[i][0]);
    });
}

// Each part adds to its own `d_weights`.
extern "C" void backward(int parts, int count, const Weights* weights, const State* hidden, const Inner* inner,
                         const State* d_output, State* d_hidden, Weights* d_weights) {
    in_parts(parts, count, *weights, [&](Layer& layer, int i, int part) {
        layer.backward(hidden[i], inner[i], d_output[i], d_hidden[i], d_weights[part]);
    });
}

struct Inputs { float puzzle[PAIRS], state[PAIRS], time[PAIRS]; };

inline void add_embedding(const Ends& ends, const Inputs& in, const State& hidden, State& __restrict sum) {
    EACH(cell, 81) {
        float given = 0;
        EACH(digit, 9) given += in.puzzle[9 * cell + digit];
        for (int p = 9 * cell; p < 9 * cell + 9; p++) _Pragma("omp simd") EACH(j, W)
            sum[p][j] = hidden[p][j] + ends.embed_bias[j] + in.puzzle[p] * ends.embed[0][j] + given * ends.embed[1][j]
                        + in.state[p] * ends.embed[2][j] + in.time[p] * ends.embed[3][j];
    }
}

// The layers' weights follow `ends`. A null `carried` stands for zeros.
extern "C" void predict(int depth, int loops, int parts, int count, const Ends* ends, const Inputs* inputs,
                        const State* carried, State* hidden, float (*logits)[PAIRS]) {
    static const State zeros = {};
    auto weights = reinterpret_cast<const Weights*>(ends + 1);
    in_parts(parts, count, *weights, [&](Layer& layer, int i, int) {
        EACH(loop, loops) {
            add_embedding(*ends, inputs[i], loop ? hidden[i] : carried ? carried[i] : zeros, layer.states[0]);
            EACH(k, depth) layer.load(weights[k]), layer.forward(layer.states[k % 2], layer.states[1 - k % 2]);
            EACH(p, PAIRS) normalize(layer.states[depth % 2][p], hidden[i][p]);
        }
        EACH(p, PAIRS) {
            float logit = 0;
            _Pragma("omp simd reduction(+:logit)") EACH(j, W) logit += hidden[i][p][j] * ends->head[j];
            logits[i][p] = logit;
        }
    });
}
"""
