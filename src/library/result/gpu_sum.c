#include "library/result/gpu_sum.h"

#include "library/base/order.h"

#include <search.h>

struct part_key {
    uint32_t parent, number;
    const char *name;
};

static int compare_keys(const void *left, const void *right)
{
    const struct part_key *a = left, *b = right;

    return a->parent != b->parent ? JT_ORDER(a->parent, b->parent) : strcmp(a->name, b->name);
}

/* The root's if memory runs out. */
static uint32_t number_of(struct jt_gpu_sum *sum, enum jt_gpu_view view, uint32_t parent,
                          const char *name)
{
    struct jt_gpu_parts *parts = &sum->work.views[view];
    struct part_key **found =
        tfind(&(struct part_key){parent, .name = name}, &sum->indexes[view], compare_keys);
    struct part_key *key = found ? *found : jt_arena_alloc(sum->arena, sizeof *key);

    if (found || !key)
        return key ? key->number : JT_GPU_ROOT;
    *key = (struct part_key){parent, (uint32_t)parts->count, jt_arena_copy(sum->arena, name)};
    if (key->name &&
        JT_APPEND(sum->arena, parts->list, parts->count, {key->name, .parent = parent}) &&
        tsearch(key, &sum->indexes[view], compare_keys))
        return key->number;
    sum->arena->exhausted = true;
    return JT_GPU_ROOT;
}

static void add_figure(struct jt_fit_figure *sum, const struct jt_fit_figure *term)
{
    sum->joules += term->joules;
    sum->plus_minus += term->plus_minus;
    sum->separation = JT_MAX(sum->separation, term->separation);
}

/* Groups that have a part in common become one. */
static void join(struct jt_gpu_parts *parts, uint32_t one, uint32_t other)
{
    uint32_t a = parts->list[one].group ? parts->list[one].group : one;
    uint32_t b = parts->list[other].group ? parts->list[other].group : other;

    for (size_t i = 0; a != b && parts->list[JT_MAX(a, b)].group && i < parts->count; i++)
        if (parts->list[i].group == JT_MAX(a, b) && i != JT_MAX(a, b))
            parts->list[i].group = JT_MIN(a, b);
    parts->list[a].group = parts->list[b].group = JT_MIN(a, b);
}

static void add_view(struct jt_gpu_sum *sum, enum jt_gpu_view view, const struct jt_gpu_parts *term,
                     uint32_t *numbers)
{
    struct jt_gpu_parts *parts = &sum->work.views[view];

    while (parts->count < JT_GPU_FIRST_NAME)
        if (!JT_APPEND(sum->arena, parts->list, parts->count, {0}))
            return;
    for (uint32_t i = 0; i < term->count; i++) {
        const struct jt_gpu_part *added = &term->list[i];

        if (i != JT_GPU_ROOT && !added->launches)
            continue;
        numbers[i] =
            i < JT_GPU_FIRST_NAME ? i : number_of(sum, view, numbers[added->parent], added->name);

        struct jt_gpu_part *part = &parts->list[numbers[i]];

        part->launches += added->launches;
        part->seconds += added->seconds;
        part->group_share += added->group_share;
        add_figure(&part->own, &added->own);
        add_figure(&part->whole, &added->whole);
        if (numbers[i] && numbers[added->group])
            join(parts, numbers[i], numbers[added->group]);
    }
}

void jt_gpu_sum_add(struct jt_gpu_sum *sum, const struct jt_gpu_work *term)
{
    struct jt_arena scratch = {0};

    sum->work.gpu_count += term->gpu_count;
    sum->work.idle_seconds += term->idle_seconds;
    sum->work.flags |= term->flags;
    for (enum jt_gpu_view view = 0; view < JT_GPU_VIEWS; view++) {
        uint32_t *numbers = jt_arena_alloc(&scratch, term->views[view].count * sizeof *numbers);

        if (numbers)
            add_view(sum, view, &term->views[view], numbers);
    }
    sum->arena->exhausted |= scratch.exhausted;
    jt_arena_free(&scratch);
}

static void keep(void *key)
{
    (void)key;
}

struct jt_gpu_work *jt_gpu_sum_close(struct jt_gpu_sum *sum)
{
    struct jt_gpu_work *work =
        sum->work.gpu_count ? jt_arena_alloc(sum->arena, sizeof *work) : NULL;

    for (enum jt_gpu_view view = 0; view < JT_GPU_VIEWS; view++)
        tdestroy(sum->indexes[view], keep);
    if (work)
        *work = sum->work;
    *sum = (struct jt_gpu_sum){.arena = sum->arena};
    return sum->arena->exhausted ? NULL : work;
}
