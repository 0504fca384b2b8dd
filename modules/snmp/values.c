#include "snmp/values.h"

#include "library/base/parse.h"
#include "library/base/util.h"

#include <math.h>

bool jt_oid_parse(struct jt_oid *name, const char *text)
{
    text += *text == '.';
    for (*name = (struct jt_oid){0}; name->length < JT_COUNT(name->arcs); text++) {
        bool is_star = *text == '*' && name->length >= 2;
        uint64_t arc = 0;

        name->stars |= (uint32_t)is_star << name->length;
        text = is_star ? text + 1 : jt_parse_u64(text, &arc);
        if (!text || arc > UINT32_MAX)
            return false;
        name->arcs[name->length++] = (oid)arc;
        if (*text != '.')
            return !*text && name->length >= 2 && name->arcs[0] <= 2;
    }
    return false;
}

bool jt_oid_below(struct jt_oid *name, const netsnmp_variable_list *variable,
                  const struct jt_oid *root)
{
    if (variable->name_length < root->length || variable->name_length > JT_COUNT(name->arcs) ||
        memcmp(variable->name, root->arcs, root->length * sizeof(oid)) != 0)
        return false;
    *name = (struct jt_oid){.length = variable->name_length};
    memcpy(name->arcs, variable->name, name->length * sizeof(oid));
    return true;
}

struct jt_oid jt_oid_root(const struct jt_oid *pattern)
{
    struct jt_oid root = *pattern;

    root.length = root.stars ? (size_t)__builtin_ctz(root.stars) : root.length;
    root.stars = 0;
    return root;
}

bool jt_oid_match(char *row, size_t size, const struct jt_oid *pattern, const struct jt_oid *name)
{
    struct jt_oid index = {0};

    if (name->length != pattern->length)
        return false;
    for (size_t i = 0; i < name->length; i++) {
        if (pattern->stars >> i & 1)
            index.arcs[index.length++] = name->arcs[i];
        else if (name->arcs[i] != pattern->arcs[i])
            return false;
    }
    jt_oid_print(row, size, &index, 0);
    return true;
}

void jt_oid_print(char *text, size_t size, const struct jt_oid *name, size_t first)
{
    size_t used = 0;

    *text = '\0';
    for (size_t i = first; i < name->length && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%lu", i > first ? "." : "",
                                 (unsigned long)name->arcs[i]);
}

void jt_snmp_text(char *text, size_t size, const netsnmp_variable_list *variable)
{
    size_t length = variable->type == ASN_OCTET_STR ? JT_MIN(variable->val_len, size - 1) : 0;

    if (length)
        memcpy(text, variable->val.string, length);
    text[length] = '\0';
}

static double signed_number(const netsnmp_variable_list *variable)
{
    char text[64];
    double number;

    switch (variable->type) {
    case ASN_INTEGER:
        return (double)*variable->val.integer;
    case ASN_GAUGE:
    case ASN_COUNTER:
        return (uint32_t)*variable->val.integer;
    case ASN_COUNTER64:
        return (double)variable->val.counter64->high * 0x1p32 +
               (double)variable->val.counter64->low;
#ifdef NETSNMP_WITH_OPAQUE_SPECIAL_TYPES
    case ASN_OPAQUE_FLOAT:
        return *variable->val.floatVal;
    case ASN_OPAQUE_DOUBLE:
        return *variable->val.doubleVal;
#endif
    default:
        jt_snmp_text(text, sizeof text, variable);
    }

    /* What follows the digits could be a unit or a decimal comma, and change the meaning. */
    const char *rest = jt_parse_double(text, &number);

    return rest && !rest[strspn(rest, " \r\n")] && variable->val_len < sizeof text ? number : NAN;
}

double jt_snmp_number(const netsnmp_variable_list *variable)
{
    double number = signed_number(variable);

    return number >= 0 && isfinite(number) ? number : NAN;
}
