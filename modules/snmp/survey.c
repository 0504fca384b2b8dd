#include "snmp/survey.h"

#include "library/base/parse.h"
#include "snmp/makers.h"

#include <math.h>

enum {
    MOST_ROWS = 16384, /* Raritan has some twenty for each outlet */
    MOST_DIGITS = 9
};

struct snmp_survey {
    struct jt_objects *objects;
    struct jt_agent *agent;
    const struct jt_wanted *wanted;
    const struct jt_mib_column *column; /* the maker's that is at hand, or NULL */
    size_t first;                       /* of the objects from that column */
    char doubtful[JT_ROW_SIZE];         /* the index of a row that may hold another quantity */
    int status;                         /* after a failure, nothing more is asked */
};

typedef void visitor(struct snmp_survey *survey, const struct jt_oid *name, const char *row,
                     const netsnmp_variable_list *variable);

/* Visits the rows that fit a pattern with stars, or else all under it. */
static void walk(struct snmp_survey *survey, const struct jt_oid *pattern, visitor *visit)
{
    struct jt_oid root = jt_oid_root(pattern), last = root, name;

    for (size_t seen = 0; survey->status == 0;) {
        const netsnmp_variable_list *variable;

        survey->status = jt_agent_get_after(survey->agent, &last, JT_PER_REQUEST, &variable);
        if (!variable)
            return;
        for (; variable && survey->status == 0; variable = variable->next_variable) {
            char row[JT_ROW_SIZE];

            if (variable->type == SNMP_ENDOFMIBVIEW || !jt_oid_below(&name, variable, &root))
                return;
            jt_oid_print(row, sizeof row, &name, root.length);
            if (snmp_oid_compare(name.arcs, name.length, last.arcs, last.length) <= 0)
                survey->status = jt_fail(-EPROTO, "its objects are out of order");
            else if (++seen > MOST_ROWS || survey->objects->count == JT_MOST_OBJECTS)
                survey->status = jt_fail(-E2BIG, "it has too many objects");
            else if (!pattern->stars || jt_oid_match(row, sizeof row, pattern, &name))
                visit(survey, &name, row, variable);
            last = name;
        }
    }
}

static void walk_text(struct snmp_survey *survey, const char *text, visitor *visit)
{
    struct jt_oid pattern;

    if (text && jt_oid_parse(&pattern, text))
        walk(survey, &pattern, visit);
}

/* Whether the column at hand has its watts in this object, and in which row. */
static bool is_in_column(const struct snmp_survey *survey, const struct jt_oid *name,
                         char row[JT_ROW_SIZE])
{
    struct jt_oid pattern;

    return survey->column && survey->wanted->kind == JT_INPUT_WATTS &&
           jt_oid_parse(&pattern, survey->column->values) &&
           jt_oid_match(row, JT_ROW_SIZE, &pattern, name);
}

static void add_object(struct snmp_survey *survey, const struct jt_oid *name, const char *row,
                       const netsnmp_variable_list *variable)
{
    enum jt_rows rows = survey->wanted->oid.length ? JT_OUTLETS : survey->column->rows;
    double count = jt_snmp_number(variable);
    char own_row[JT_ROW_SIZE];

    if (isnan(count))
        return;

    struct jt_object *object = &survey->objects->all[survey->objects->count++];

    *object = (struct jt_object){.oid = *name,
                                 .scale = survey->wanted->scale,
                                 .first = count,
                                 .wraps = variable->type == ASN_COUNTER &&
                                          survey->wanted->kind == JT_INPUT_JOULES};
    if (object->scale == 0)
        object->scale = is_in_column(survey, name, own_row) ? survey->column->scale : 1;
    if (rows == JT_DEVICES)
        snprintf(object->name, JT_ROW_SIZE, "device%.*s", (int)strcspn(row, "."), row);
    else if (rows == JT_OUTLETS && !jt_equal(row, "0"))
        snprintf(object->name, JT_ROW_SIZE, "%s", row);
}

/* ---- What a maker's other columns say of a row ---------------------------------------------- */

static struct jt_object *object_in(struct snmp_survey *survey, const char *row)
{
    char own_row[JT_ROW_SIZE];

    for (size_t i = survey->first; i < survey->objects->count; i++)
        if (is_in_column(survey, &survey->objects->all[i].oid, own_row) && jt_equal(own_row, row))
            return &survey->objects->all[i];
    return NULL;
}

static void add_digits(struct snmp_survey *survey, const struct jt_oid *name, const char *row,
                       const netsnmp_variable_list *variable)
{
    struct jt_object *object = object_in(survey, row);
    double digits = jt_snmp_number(variable);

    (void)name;
    for (int i = 0; object && i < digits && i < MOST_DIGITS; i++)
        object->scale /= 10;
}

static void add_availability(struct snmp_survey *survey, const struct jt_oid *name, const char *row,
                             const netsnmp_variable_list *variable)
{
    struct jt_object *object = object_in(survey, row);

    (void)variable;
    if (object)
        object->available = *name;
}

static void add_label(struct snmp_survey *survey, const struct jt_oid *name, const char *row,
                      const netsnmp_variable_list *variable)
{
    struct jt_object *object = object_in(survey, row);

    (void)name;
    if (object)
        jt_snmp_text(object->label, sizeof object->label, variable);
}

static void add_rating(struct snmp_survey *survey, const struct jt_oid *name, const char *row,
                       const netsnmp_variable_list *variable)
{
    struct jt_object *object = object_in(survey, row);
    double rating = jt_snmp_number(variable);
    char text[JT_ROW_SIZE];

    (void)name;
    jt_snmp_text(text, sizeof text, variable);

    const char *unit = jt_parse_double(text, &rating); /* Raritan writes "16A" */

    rating *= survey->column->rating_scale;
    if (object && (!unit || jt_equal(unit, "A")) && rating > object->first * object->scale)
        object->rated_watts = rating;
}

static void describe_objects(struct snmp_survey *survey)
{
    const struct jt_mib_column *column = survey->column;

    if (!column || survey->first == survey->objects->count)
        return;
    if (survey->wanted->scale == 0)
        walk_text(survey, column->digits, add_digits);
    walk_text(survey, column->available, add_availability);
    walk_text(survey, column->labels, add_label);
    walk_text(survey, column->ratings, add_rating);
}

/* ---- Without oid= --------------------------------------------------------------------------- */

static void find_column(struct snmp_survey *survey, const struct jt_mib_column *column)
{
    survey->column = column;
    survey->first = survey->objects->count;
    walk_text(survey, column->values, add_object);
    describe_objects(survey);
}

static void find_maker(struct snmp_survey *survey, const struct jt_maker *maker)
{
    struct jt_objects *objects = survey->objects;

    for (size_t i = 0; i < JT_COUNT(maker->totals) && objects->count == 0; i++)
        find_column(survey, &maker->totals[i]);
    /* A device that is not in a chain is the whole. */
    if (objects->count && jt_equal(objects->all[0].name, objects->all[objects->count - 1].name))
        for (size_t i = 0; i < objects->count; i++)
            objects->all[i].name[0] = '\0';
    find_column(survey, &maker->outlets);
}

static int find_any_maker(struct snmp_survey *survey)
{
    for (size_t i = 0; jt_maker(i) && survey->objects->count == 0; i++)
        find_maker(survey, jt_maker(i));
    if (survey->status == 0 && survey->objects->count == 0)
        return jt_fail(-ENODATA, "it has no watts where " JT_MAKER_NAMES " do: add oid=");
    return survey->status;
}

/* ---- With oid= ------------------------------------------------------------------------------ */

/*
 * One part of a longer index may choose the quantity: milliamperes, volts or watts. So such a row
 * is taken only on the word of the user, or of its maker.
 */
static void add_if_certain(struct snmp_survey *survey, const struct jt_oid *name, const char *row,
                           const netsnmp_variable_list *variable)
{
    char own_row[JT_ROW_SIZE];

    if (jt_remote_is_listed(survey->agent->remote, row) || is_in_column(survey, name, own_row) ||
        (!survey->column && !strchr(row, '.')))
        add_object(survey, name, row, variable);
    else if (!survey->column && !*survey->doubtful && !isnan(jt_snmp_number(variable)))
        snprintf(survey->doubtful, sizeof survey->doubtful, "%s", row);
}

static bool lists_rows(const struct jt_url *url)
{
    return jt_url_option(url, "outlets") ||
           !jt_list_has("all+none", jt_url_option_or(url, "node", "none"));
}

/* One object, or else a column of them. */
static int find_given(struct snmp_survey *survey)
{
    const struct jt_oid *given = &survey->wanted->oid;
    const struct jt_url *url = &survey->agent->remote->url;
    const netsnmp_variable_list *variable;

    survey->column = jt_column_around(given);
    if (!given->stars && (survey->status = jt_agent_get(survey->agent, given, 1, &variable)) == 0)
        add_object(survey, given, "", variable);
    if (survey->objects->count == 0)
        walk(survey, given, given->stars ? add_object : add_if_certain);
    describe_objects(survey);
    if (survey->status)
        return survey->status;
    if (*survey->doubtful && !lists_rows(url))
        return jt_fail(-ENODATA,
                       "rows such as %s may hold different quantities: add the index to oid=, with "
                       "* for each part that counts outlets, as in oid=COLUMN.*.*.5",
                       survey->doubtful);
    if (survey->objects->count == 0)
        return jt_fail(-ENODATA, "it has no reading at or under %s", jt_url_option(url, "oid"));
    return 0;
}

int jt_snmp_survey(struct jt_objects *objects, struct jt_agent *agent,
                   const struct jt_wanted *wanted)
{
    struct snmp_survey survey = {.objects = objects, .agent = agent, .wanted = wanted};

    objects->count = 0;
    return wanted->oid.length ? find_given(&survey) : find_any_maker(&survey);
}
