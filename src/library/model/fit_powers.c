/*
 * Least squares under one response of the sensor.
 *
 * Each row's shares are the activity as that sensor would have seen it. A filter takes slow changes
 * of power out of shares and watts alike, so only differences between powers are fitted. A column
 * gets its share of each row by time, plus those differences for the time that it shared. Pieces of
 * the run are fitted apart, so that a phase in which the mix is steady borrows no certainty.
 */
#include "library/model/fit_state.h"

#include <math.h>

enum {
    N = JT_FIT_TERMS,
    MOST_PIECES = 8,
    ROWS_IN_A_PIECE = 192,
    ROWS_IN_A_CLUSTER = 8, /* their noise may be related */
};

#define LEAST_REAL 0.4 /* of the variety in a column, or it tells nothing */
#define MOST_LEVERAGE 0.7
#define LEAST_SCATTER 0.002
/* In periods: an error of timing that nothing would show. */
#define UNSEEN_TIMING 0.02

typedef double matrix[N][N];

/* The filter's state, and the latest row's departure from it. The watts come after the columns. */
struct levels {
    double level[N + 1], change[N + 1];
};

struct four_rows {
    double rows[4][N + 2];
};

struct piece {
    const struct jt_equations *equations;
    const struct jt_fit_row *first, *end;
    const double *shares;
    struct levels levels; /* at its start */

    double count, squares, mean_watts, products[N];
    matrix gram, factor; /* their lower halves */
    double least_pivots[N];
    bool unknown[N]; /* the column tells nothing that earlier ones do not */
    double powers[N], residue, variance;
    double fitted; /* how many terms the rows decide, rather than the prior */
};

static void advance(struct levels *levels, const struct jt_fit_row *row, const double *shares,
                    size_t n)
{
    for (size_t j = 0; j <= n; j++) {
        levels->change[j] = (j < n ? shares[j] : row->watts) - levels->level[j];
        levels->level[j] += row->gain * levels->change[j];
    }
}

/* Most of a fit's time is spent here. Four rows and two terms at a time are quicker. */
static void add_products(struct piece *restrict piece, const struct four_rows *restrict batch)
{
    const double(*rows)[N + 2] = batch->rows;

    for (size_t j = 0; j < piece->equations->terms; j++) {
        double a = rows[0][j], b = rows[1][j], c = rows[2][j], d = rows[3][j];

        for (size_t k = 0; k <= j; k += 2)
            for (size_t i = k; i < k + 2; i++)
                piece->gram[j][i] +=
                    a * rows[0][i] + b * rows[1][i] + c * rows[2][i] + d * rows[3][i];
    }
}

static void accumulate(struct piece *piece, struct levels *levels)
{
    size_t n = piece->equations->terms, count = 0;
    const double *shares = piece->shares, *change = levels->change;
    struct four_rows batch = {0};

    for (const struct jt_fit_row *row = piece->first; row < piece->end; row++, shares += n) {
        if (row->seconds == 0)
            continue;
        advance(levels, row, shares, n);
        piece->mean_watts += row->watts;
        piece->squares += row->weight * jt_square(change[n]);

        double root = sqrt(row->weight), *scaled = batch.rows[count++ % 4];

        for (size_t j = 0; j < n; j++) {
            piece->products[j] += row->weight * change[j] * change[n];
            scaled[j] = root * change[j];
        }
        if (count % 4 == 0)
            add_products(piece, &batch);
    }
    memset(batch.rows[count % 4], 0, (4 - count % 4) * sizeof *batch.rows);
    add_products(piece, &batch);
    piece->count = (double)count;
    piece->mean_watts /= JT_MAX(piece->count, 1);
}

/* Errors of timing vary the shares but not the watts, which draws the fitted powers together. */
static void discount_timing(struct piece *piece)
{
    const struct jt_equations *equations = piece->equations;
    double timing = UNSEEN_TIMING * equations->period;
    const double *shares = piece->shares;
    size_t n = equations->columns;

    for (const struct jt_fit_row *row = piece->first; row < piece->end;
         row++, shares += equations->terms) {
        if (row->seconds == 0)
            continue;

        double seconds = equations->power ? equations->period : row->seconds;

        for (size_t j = 0; j < n; j++) {
            for (size_t k = 0; k < j; k++) {
                double noise = 2 * timing * timing / seconds +
                               JT_MAX(equations->noise[j], equations->noise[k]);
                double feigned = row->weight * noise / JT_MAX(seconds, equations->sampling) *
                                 shares[j] * shares[k];

                piece->gram[j][j] -= feigned;
                piece->gram[k][k] -= feigned;
                piece->gram[j][k] += feigned;
            }
        }
    }
    for (size_t j = 0; j < equations->terms; j++)
        piece->least_pivots[j] = LEAST_REAL * jt_square(piece->factor[j][j]);
}

/* Cholesky's, with the knowledge that no power is beyond the part's most. */
static void factorise(struct piece *piece)
{
    double max_watts = piece->equations->max_watts;
    double prior = 12 * piece->variance / (max_watts * max_watts);

    piece->fitted = 0;
    for (size_t j = 0; j < piece->equations->terms; j++) {
        for (size_t k = 0; k <= j; k++) {
            double sum = piece->gram[j][k];

            for (size_t i = 0; i < k; i++)
                sum -= piece->factor[j][i] * piece->factor[k][i];
            if (k < j) {
                piece->factor[j][k] = piece->unknown[k] ? 0 : sum / piece->factor[k][k];
            } else {
                piece->unknown[j] = sum + prior < JT_MAX(piece->least_pivots[j], prior / 2);
                piece->factor[j][j] = sqrt(piece->unknown[j] ? prior : sum + prior);
                piece->fitted += sum > 4 * prior;
            }
        }
    }
}

static void solve_forward(const struct piece *piece, double *vector)
{
    for (size_t j = 0; j < piece->equations->terms; j++) {
        for (size_t k = 0; k < j; k++)
            vector[j] -= piece->factor[j][k] * vector[k];
        vector[j] /= piece->factor[j][j];
    }
}

/* The first half of solving for what the rows say, which leaves out the unknown columns. */
static void explain(const struct piece *piece, double *vector)
{
    solve_forward(piece, vector);
    for (size_t j = 0; j < piece->equations->terms; j++)
        vector[j] = piece->unknown[j] ? 0 : vector[j];
}

static double dot(const double *a, const double *b, size_t n)
{
    double sum = 0;

    for (size_t j = 0; j < n; j++)
        sum += a[j] * b[j];
    return sum;
}

static void solve(struct piece *piece)
{
    size_t n = piece->equations->terms;

    factorise(piece);
    memcpy(piece->powers, piece->products, sizeof piece->powers);
    explain(piece, piece->powers);
    piece->residue = piece->squares - dot(piece->powers, piece->powers, n);
    for (size_t j = n; j-- > 0;) {
        for (size_t k = j + 1; k < n; k++)
            piece->powers[j] -= piece->factor[k][j] * piece->powers[k];
        piece->powers[j] /= piece->factor[j][j];
    }
}

static void set_variance(struct piece *piece, double squares, double fitted)
{
    double least = LEAST_SCATTER * piece->mean_watts;

    piece->variance = squares / JT_MAX(piece->count - fitted, 1) + least * least + 1e-12;
}

/* To one of the two covariances. */
static void add_outer(struct jt_powers *sum, size_t which, const double *vector, double factor,
                      size_t n)
{
    for (size_t j = 0; j < n; j++)
        for (size_t k = 0; k < n; k++)
            sum->covariance[which][j][k] += factor * vector[j] * vector[k];
}

/* Adds the piece's joules, and leaves in `slopes` how they follow each fitted power. */
static void add_joules(const struct piece *piece, struct jt_powers *sum, matrix slopes)
{
    size_t n = piece->equations->columns, terms = piece->equations->terms;
    const double *shares = piece->shares;

    for (const struct jt_fit_row *row = piece->first; row < piece->end; row++, shares += terms) {
        for (size_t j = 0; row->seconds > 0 && j < n; j++) {
            sum->seconds[j] += row->seconds * shares[j];
            sum->by_time[j] += row->seconds * shares[j] * row->watts;
            for (size_t k = 0; k < terms; k++)
                slopes[j][k] +=
                    row->seconds * shares[k] * ((piece->equations->column_of[k] == j) - shares[j]);
        }
    }
    for (size_t j = 0; j < n; j++)
        sum->watts[j] += dot(slopes[j], piece->powers, terms);
}

/* Joules that the powers do not explain were divided by time, but may be any one column's. */
static void add_stray(struct jt_powers *sum, const double *shares, double joules, size_t n)
{
    for (size_t j = 0; j < n; j++) {
        double share = jt_clamp(shares[j], 0, 1);

        for (size_t k = 0; share > 0 && k < n; k++) {
            double variance = jt_square(joules) * share * ((j == k) - jt_clamp(shares[k], 0, 1));

            sum->covariance[0][j][k] += variance;
            sum->covariance[1][j][k] += variance;
        }
    }
}

static void add_errors(const struct piece *piece, struct jt_powers *sum, matrix slopes)
{
    size_t n = piece->equations->columns, terms = piece->equations->terms, clustered = 0;
    const double *shares = piece->shares;
    struct levels levels = piece->levels;
    double score[N] = {0}, moved[N], leverage = 0;

    for (size_t j = 0; j < n; j++)
        solve_forward(piece, slopes[j]);
    for (size_t j = 0; j < n; j++)
        for (size_t k = 0; k < n; k++)
            sum->covariance[0][j][k] += piece->variance * dot(slopes[j], slopes[k], terms);
    for (const struct jt_fit_row *row = piece->first; row < piece->end; row++, shares += terms) {
        if (row->seconds > 0) {
            advance(&levels, row, shares, terms);

            double residual = levels.change[terms] - dot(levels.change, piece->powers, terms);

            for (size_t j = 0; j < terms; j++)
                score[j] += row->weight * residual * levels.change[j];
            memcpy(moved, levels.change, sizeof moved);
            explain(piece, moved);
            leverage += row->weight * dot(moved, moved, terms);
            add_stray(sum, shares, residual * row->seconds, n);
        }
        if (++clustered % ROWS_IN_A_CLUSTER && row + 1 < piece->end)
            continue;
        explain(piece, score);
        for (size_t j = 0; j < n; j++)
            moved[j] = dot(slopes[j], score, terms);
        /* Rows that decide much draw the fit to themselves, which hides their error. */
        add_outer(sum, 1, moved, 1 / jt_square(1 - JT_MIN(leverage, MOST_LEVERAGE)), n);
        leverage = 0;
        memset(score, 0, sizeof score);
    }
}

/* ---- The whole run -------------------------------------------------------------------------- */

/* The kept blocks stand for all, and may have had more or less power than the others. */
static void add_sampling_error(const struct jt_equations *equations, const double *shares,
                               struct jt_powers *powers)
{
    size_t n = equations->columns;
    double excess[N] = {0};

    for (size_t i = 0; i < equations->row_count; i++, shares += equations->terms) {
        const struct jt_fit_row *row = &equations->rows[i];

        for (size_t j = 0; row->seconds > 0 && j < n; j++)
            excess[j] += row->seconds * shares[j] * (row->watts - powers->by_time[j]);
        if (i + 1 < equations->row_count && row[1].block == row->block)
            continue;
        add_outer(powers, 0, excess, equations->unkept, n);
        add_outer(powers, 1, excess, equations->unkept, n);
        memset(excess, 0, sizeof excess);
    }
}

/* From joules to watts. */
static void finish(const struct jt_equations *equations, const double *shares,
                   struct jt_powers *powers)
{
    size_t n = equations->columns;
    double per_second[N];

    for (size_t j = 0; j < n; j++) {
        per_second[j] = powers->seconds[j] > 0 ? 1 / powers->seconds[j] : 0;
        powers->by_time[j] *= per_second[j];
        powers->watts[j] = powers->by_time[j] + powers->watts[j] * per_second[j];
    }
    if (equations->unkept > 0)
        add_sampling_error(equations, shares, powers);
    for (size_t j = 0; j < n; j++)
        for (size_t k = 0; k < 2 * n; k++)
            powers->covariance[k / n][j][k % n] *= per_second[j] * per_second[k % n];
}

void jt_fit_powers(const struct jt_equations *equations, struct jt_response response,
                   enum jt_fit_depth depth, double *shares, struct jt_powers *powers)
{
    size_t n = equations->terms, count = equations->row_count;
    size_t pieces =
        JT_MAX(JT_MIN(count / (ROWS_IN_A_PIECE + 24 * equations->columns), MOST_PIECES), 1);
    struct levels levels = {0};
    double gained = 0;

    memset(powers, 0, depth == JT_MISFIT_ONLY ? sizeof powers->misfit : sizeof *powers);
    jt_fit_find_shares(equations, response, shares);
    for (size_t i = 0; i < pieces; i++) {
        size_t first = count * i / pieces;
        struct piece piece = {equations, equations->rows + first,
                              equations->rows + count * (i + 1) / pieces, shares + first * n,
                              .levels = levels};

        accumulate(&piece, &levels);
        set_variance(&piece, piece.squares, 1);

        double plain_variance = piece.variance;

        /* The prior's weight depends on the noise, which is known only once it is solved. */
        for (int pass = 0; pass < 2; pass++) {
            solve(&piece);
            set_variance(&piece, JT_MAX(piece.residue, 0), piece.fitted + 1);
        }
        powers->misfit += piece.count * log(piece.variance);
        gained += piece.count * log(plain_variance / piece.variance);
        if (depth == JT_MISFIT_ONLY || piece.count == 0)
            continue;
        powers->scatter += sqrt(piece.variance) / (double)pieces;
        powers->mean_watts += piece.mean_watts / (double)pieces;
        if (depth == JT_DOUBTING_ACTIVITY)
            discount_timing(&piece);
        solve(&piece);

        matrix slopes = {{0}};

        add_joules(&piece, powers, slopes);
        if (depth != JT_WATTS_ONLY)
            add_errors(&piece, powers, slopes);
    }
    powers->freedom = (double)(pieces * (n - 1));
    powers->gained = gained / sqrt(2 * powers->freedom + 16);
    if (depth != JT_MISFIT_ONLY)
        finish(equations, shares, powers);
}
