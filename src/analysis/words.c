#include "analysis/words.h"

#include "library/base/text.h"
#include "library/result/sum.h"

#define NAME_IN(names, index) ((size_t)(index) < JT_COUNT(names) ? (names)[index] : NULL)

const char *jt_method_name(enum jtap_method method)
{
    static const char *const names[] = {[JTAP_METHOD_COUNTER] = "counter",
                                        [JTAP_METHOD_INTEGRATED] = "integrated",
                                        [JTAP_METHOD_SUM] = "sum",
                                        [JTAP_METHOD_MODEL] = "model"};

    return NAME_IN(names, method);
}

const char *jt_point_name(enum jtap_point point)
{
    static const char *const names[] = {[JTAP_POINT_DC] = "DC", [JTAP_POINT_AC] = "AC"};

    return NAME_IN(names, point);
}

const char *jt_kind_name(enum jtap_kind kind)
{
    static const char *const names[] = {[JTAP_KIND_ENERGY] = "energy",
                                        [JTAP_KIND_POWER] = "power",
                                        [JTAP_KIND_COUNTER] = "counter",
                                        [JTAP_KIND_GAUGE] = "gauge"};

    return NAME_IN(names, kind);
}

const char *jt_scope_name(enum jtap_scope scope)
{
    static const char *const names[] = {[JTAP_SCOPE_NODE] = "node",
                                        [JTAP_SCOPE_SOCKET] = "socket",
                                        [JTAP_SCOPE_PROCESS] = "process",
                                        [JTAP_SCOPE_THREAD] = "thread",
                                        [JTAP_SCOPE_OFF_NODE] = "off_node"};

    return NAME_IN(names, scope);
}

const char *jt_state_name(enum jtap_source_state state)
{
    static const char *const names[] = {
        [JTAP_SOURCE_OFF] = "off", [JTAP_SOURCE_STANDBY] = "standby", [JTAP_SOURCE_ON] = "on"};

    return NAME_IN(names, state);
}

const char *jt_flag_names(struct jt_arena *arena, unsigned flags)
{
    const char *names = "";

    for (unsigned flag = 1; jtap_flag_name(flag); flag <<= 1)
        if (flags & flag)
            names = jt_text_join(arena, names, ", ", jtap_flag_name(flag));
    return names;
}

const char *jt_flag_meaning(unsigned flag)
{
    switch ((enum jtap_flag)flag) {
    case JTAP_FLAG_COARSE:
        return "fewer than ten sensor updates; a longer run gives a tighter bound";
    case JTAP_FLAG_GAP:
        return "part of the run was not measured; the bound allows for that";
    case JTAP_FLAG_RESET:
        return "a counter restarted during the run; the bound allows for that";
    case JTAP_FLAG_STUCK:
        return "the sensor never moved, so it is not believed";
    case JTAP_FLAG_IMPLAUSIBLE:
        return "the sensor gave more than such a part can draw, so it is not believed";
    case JTAP_FLAG_PARTIAL:
        return "a part could not be read, so the true figure is higher";
    case JTAP_FLAG_ESTIMATED:
        return "modelled from CPU load, NOT MEASURED; the range is a 90 % interval";
    case JTAP_FLAG_SHARED:
        return "others may have used this hardware too";
    case JTAP_FLAG_TRUNCATED:
        return "the recording ends early";
    case JTAP_FLAG_CONTRADICTED:
        return "other sensors say that the best one is wrong, so they stand in or widen the bound";
    case JTAP_FLAG_UNSYNCHRONISED:
        return "the region did not wait for the GPU";
    case JTAP_FLAG_FITTED:
        return "calls too short to read, so their power is fitted from many sensor updates";
    case JTAP_FLAG_UNSEPARATED:
        return "not told apart from what ran in the same sensor updates, so divided by time";
    }
    return "";
}

bool jt_domain_is_estimate(const struct jtap_domain_info *domain)
{
    return domain->method == JTAP_METHOD_MODEL || jt_equal(domain->name, "estimate");
}

const char *jt_point_remark(struct jt_arena *arena, enum jtap_point point)
{
    return jt_point_name(point) ? jt_text(arena, " (%s)", jt_point_name(point)) : "";
}

const char *jt_basis_words(struct jt_arena *arena, const struct jtap_domain_info *basis)
{

    if (jt_equal(basis->name, "none"))
        return basis->reason ? basis->reason : "there is no sensor to total";
    if (jt_equal(basis->name, JT_MIXED_BASIS))
        return "mixed bases";
    if (jt_equal(basis->name, "components") || jt_equal(basis->name, "estimate"))
        return jt_text_list(arena, basis->covers, " + ");
    return jt_text(arena, "%s%s", basis->name, jt_point_remark(arena, basis->point));
}

bool jt_kind_gives_energy(enum jtap_kind kind)
{
    return kind == JTAP_KIND_ENERGY || kind == JTAP_KIND_POWER;
}
