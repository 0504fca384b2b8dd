/* The ways to show a summary or an inventory. */
#ifndef JT_OUTPUT_FORMATS_H
#define JT_OUTPUT_FORMATS_H

#include "analysis/inventory.h"
#include "library/result/summary.h"
#include "output/json.h"
#include "output/table.h"

enum jt_detail {
    JT_DETAIL_BRIEF, /* the answer, and a line for each doubt; long lists are cut short */
    JT_DETAIL_DATED, /* also when it began, for a result that is not fresh */
    JT_DETAIL_ALL,
};

/* By JOULETAP_ALL, for a table that is printed without a command line. */
enum jt_detail jt_detail_from_environment(void);

void jt_summary_text(const struct jt_page *page, const struct jt_summary *summary,
                     enum jt_detail detail);
void jt_summary_json(FILE *stream, const struct jt_summary *summary);
/* The same, for a writer as jt_json_begin() takes it. */
void jt_summary_document(struct jt_json json, const struct jt_summary *summary);
/* Adds "regions", "outside_regions" and "warnings" to an open object. */
void jt_regions_json(struct jt_json *json, const struct jt_summary *summary);
/* Adds "nodes", "steps", "imbalance" and "missing_nodes". */
void jt_job_json(struct jt_json *json, const struct jt_merge *job);
/* Each adds the key of its name. */
void jt_total_json(struct jt_json *json, const struct jt_domain_result *total);
void jt_command_json(struct jt_json *json, char *const *command);

void jt_inventory_text(const struct jt_page *page, const struct jt_inventory *inventory, bool all);
/* Its channels alone, and all of them. */
void jt_inventory_text_channels(const struct jt_page *page, const struct jt_inventory *inventory);
/* Adds "sources", "total", "model" and "domains" to an open object. */
void jt_inventory_json(struct jt_json *json, const struct jt_inventory *inventory);
/* Adds "channels". */
void jt_inventory_json_channels(struct jt_json *json, const struct jt_inventory *inventory);

/* What the total will stand on, after `label`. */
void jt_basis_text(const struct jt_page *page, const struct jt_inventory *inventory,
                   const char *label);
/* A paragraph with each source's state, cause and remedy. */
void jt_sources_text(const struct jt_page *page, const struct jtap_source_info *sources,
                     size_t count);

#endif
