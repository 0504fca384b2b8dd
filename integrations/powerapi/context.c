/* Contexts, and the domains as objects. */
#include "internal.h"
#include "library/base/scope.h"

#include <stdio.h>
#include <stdlib.h>

int PWR_GetMajorVersion(void)
{
    return PWR_MAJOR_VERSION;
}

int PWR_GetMinorVersion(void)
{
    return PWR_MINOR_VERSION;
}

PWR_Time jt_pwr_time(int64_t monotonic_ns)
{
    return (PWR_Time)(jt_clock_read(CLOCK_REALTIME) - jt_now(NULL) + monotonic_ns);
}

/* ---- What a context owns -------------------------------------------------------------------- */

void *jt_pwr_new(struct pwr_context *context, size_t size)
{
    struct pwr_owned *owned = context ? calloc(1, size) : NULL;

    if (!owned)
        return NULL;
    JT_HOLD(&context->owned_lock);
    *owned = (struct pwr_owned){.context = context, .next = context->owned};
    context->owned = owned;
    return owned;
}

static void release(struct pwr_owned *owned)
{
    if (owned->release)
        owned->release(owned);
    free(owned);
}

int jt_pwr_free(void *owned)
{
    if (!owned)
        return PWR_RET_FAILURE;

    struct pwr_context *context = ((struct pwr_owned *)owned)->context;
    struct pwr_owned **link = &context->owned;

    pthread_mutex_lock(&context->owned_lock);
    while (*link != owned)
        link = &(*link)->next;
    *link = (*link)->next;
    pthread_mutex_unlock(&context->owned_lock);
    release(owned);
    return PWR_RET_SUCCESS;
}

static void tick(void *argument, const struct jt_relay *relays, int64_t now_ns)
{
    struct pwr_context *context = argument;

    JT_HOLD(&context->owned_lock);
    for (struct pwr_owned *owned = context->owned; owned; owned = owned->next)
        if (owned->tick)
            owned->tick(owned, relays, now_ns);
}

/* ---- Contexts ------------------------------------------------------------------------------- */

static void add_objects(struct pwr_context *context)
{
    struct pwr_object *root = context->objects;

    *root = (struct pwr_object){context, &context->tree->total, .name = "total"};
    for (size_t i = 0; i < context->tree->domain_count; i++) {
        const struct jt_domain *domain = &context->tree->domains[i];
        struct pwr_object *object = &context->objects[i + 1];

        *object = (struct pwr_object){context, domain, domain->info.name, .parent = root};

        /* A parent comes before its children, so the last that fits is the nearest. */
        for (struct pwr_object *earlier = root + 1; earlier < object; earlier++) {
            const char *rest = jt_after(object->name, earlier->name);

            if (rest && *rest == '/')
                object->parent = earlier;
        }
    }
    context->object_count = context->tree->domain_count + 1;
}

int PWR_CntxtInit(PWR_CntxtType type, PWR_Role role, const char *name, PWR_Cntxt *context)
{
    (void)role; /* every role may measure */
    (void)name;
    if (!context || type != PWR_CNTXT_DEFAULT)
        return PWR_RET_FAILURE;

    struct jtap_meter *meter = jtap_meter_open(NULL);
    const struct jt_tree *tree = meter ? jt_meter_tree(meter) : NULL;
    struct pwr_context *made =
        tree ? calloc(1, sizeof *made + (tree->domain_count + 1) * sizeof *made->objects) : NULL;

    *context = NULL;
    if (!made) {
        jtap_meter_close(meter);
        return PWR_RET_FAILURE;
    }
    made->meter = meter;
    made->tree = tree;
    made->span = jtap_span_begin(meter);
    pthread_mutex_init(&made->span_lock, NULL);
    pthread_mutex_init(&made->owned_lock, NULL);
    add_objects(made);
    if (!made->span || jt_meter_on_tick(meter, tick, made) != 0) {
        PWR_CntxtDestroy(made);
        return PWR_RET_FAILURE;
    }
    *context = made;
    return PWR_RET_SUCCESS;
}

int PWR_CntxtDestroy(PWR_Cntxt context)
{
    if (!context)
        return PWR_RET_FAILURE;
    jtap_meter_close(context->meter); /* first, so that the ticks end */
    for (struct pwr_owned *owned = context->owned, *next; owned; owned = next) {
        next = owned->next;
        release(owned);
    }
    jtap_span_free(context->span);
    pthread_mutex_destroy(&context->span_lock);
    pthread_mutex_destroy(&context->owned_lock);
    free(context);
    return PWR_RET_SUCCESS;
}

int PWR_CntxtGetEntryPoint(PWR_Cntxt context, PWR_Obj *entry_point)
{
    return PWR_CntxtGetObjByName(context, "total", entry_point);
}

int PWR_CntxtGetObjByName(PWR_Cntxt context, const char *name, PWR_Obj *object)
{
    if (!context || !name || !object)
        return PWR_RET_FAILURE;
    for (size_t i = 0; i < context->object_count; i++) {
        if (jt_equal(context->objects[i].name, name)) {
            *object = &context->objects[i];
            return PWR_RET_SUCCESS;
        }
    }
    return PWR_RET_WARN_NO_OBJ_BY_NAME;
}

int PWR_CntxtGetGrpByName(PWR_Cntxt context, const char *name, PWR_Grp *group)
{
    return context && name && group ? PWR_RET_WARN_NO_GRP_BY_NAME : PWR_RET_FAILURE;
}

/* ---- Objects -------------------------------------------------------------------------------- */

/* Whether it is FAMILY/N itself, and no part of that. */
static bool is_one_of(PWR_Obj object, const char *family)
{
    const char *number = jt_after(object->name, family);

    return number && !strchr(number, '/');
}

int PWR_ObjGetType(PWR_Obj object, PWR_ObjType *type)
{
    if (!object || !type)
        return PWR_RET_FAILURE;
    *type = !object->parent             ? PWR_OBJ_NODE
            : is_one_of(object, "cpu/") ? PWR_OBJ_SOCKET
            : is_one_of(object, "mem/") ? PWR_OBJ_MEM
                                        : PWR_OBJ_POWER_PLANE;
    return PWR_RET_SUCCESS;
}

int PWR_ObjGetName(PWR_Obj object, char *dest, size_t len)
{
    if (!object || !dest)
        return PWR_RET_FAILURE;
    return (size_t)snprintf(dest, len, "%s", object->name) < len ? PWR_RET_SUCCESS
                                                                 : PWR_RET_WARN_TRUNC;
}

int PWR_ObjGetSizeOfName(PWR_Obj object, size_t *len)
{
    if (!object || !len)
        return PWR_RET_FAILURE;
    *len = strlen(object->name) + 1;
    return PWR_RET_SUCCESS;
}

int PWR_ObjGetParent(PWR_Obj object, PWR_Obj *parent)
{
    if (!object || !parent)
        return PWR_RET_FAILURE;
    if (!object->parent)
        return PWR_RET_WARN_NO_PARENT;
    *parent = object->parent;
    return PWR_RET_SUCCESS;
}

int PWR_ObjGetChildren(PWR_Obj object, PWR_Grp *group)
{
    PWR_Grp children;

    if (!object || !group || PWR_GrpCreate(object->context, &children) != PWR_RET_SUCCESS)
        return PWR_RET_FAILURE;
    for (size_t i = 0; i < object->context->object_count; i++)
        if (object->context->objects[i].parent == object)
            PWR_GrpAddObj(children, &object->context->objects[i]);
    if (children->count == 0) {
        PWR_GrpDestroy(children);
        return PWR_RET_WARN_NO_CHILDREN;
    }
    *group = children;
    return PWR_RET_SUCCESS;
}
