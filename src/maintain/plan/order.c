// The order in which a plan writes rows.
#include "maintain/plan/planner.h"

static MUST_USE Status find_order(const Planner *planner, SortOrder *out, Error *err) {
    const Metadata *metadata = planner->table->metadata;
    const CompactOptions *options = planner->options;
    *out = (SortOrder){0};
    if (options->strategy == STRATEGY_BINPACK)
        return options->sort_by
                   ? FAIL(err, SINTER_INVALID, "--strategy binpack does not sort. Drop it, or --sort-by")
                   : SINTER_OK;
    if (options->sort_by)
        return sort_order_parse(planner->arena, metadata->schema, options->sort_by, out, err);
    SortOrder declared = sort_order_declared(planner->arena, metadata);
    if (!declared.field_count && options->strategy != STRATEGY_AUTO)
        return FAIL(err, SINTER_INVALID,
                    "--strategy %s needs columns, and the table has no sort order. Name them, as in "
                    "--sort-by 'a, b'",
                    STRATEGY_NAMES[options->strategy]);
    Status status = sort_order_check(&declared, metadata->schema, err);
    if (status == SINTER_OK)
        *out = declared;
    else if (options->strategy == STRATEGY_AUTO)
        context_warn(planner->table->context, "not sorting, as the table's sort order cannot be followed: %s",
                     err->message);
    else
        TRY(status, "the table's sort order cannot be followed, so give --sort-by");
    return SINTER_OK;
}

Status choose_order(Planner *planner, Error *err) {
    const Metadata *metadata = planner->table->metadata;
    Strategy strategy = planner->options->strategy;
    SortOrder *order = ARENA_NEW(planner->arena, SortOrder, 1);
    TRY(find_order(planner, order, err));
    if (!order->field_count)
        return SINTER_OK;
    if (strategy == STRATEGY_Z_ORDER || strategy == STRATEGY_HILBERT) {
        Curve curve = strategy == STRATEGY_Z_ORDER ? CURVE_Z : CURVE_HILBERT;
        if (order->curve != CURVE_NONE && order->curve != curve)
            return FAIL(err, SINTER_INVALID, "--strategy and --sort-by name different curves");
        *order = (SortOrder){0, order->fields, order->field_count, curve};
        if (sort_order_check(order, metadata->schema, err) != SINTER_OK)
            return SINTER_INVALID;
    }
    if (order->field_count == 1) // along which every curve runs straight
        order->curve = CURVE_NONE;
    *order = sort_order_match(planner->arena, metadata, *order);
    planner->plan->order = order;
    planner->plan->order_text = sort_order_text(planner->arena, metadata->schema, order);
    return SINTER_OK;
}

// Timelake takes every file to be in the table's order, and resolves duplicates by a contract that we must
// know.
Status follow_contract(Planner *planner, Error *err) {
    const Metadata *metadata = planner->table->metadata;
    CompactPlan *plan = planner->plan;
    Status status = contract_read(metadata, planner->arena, &plan->contract, err);
    if (plan->contract.origin != CONTRACT_TIMELAKE) {
        plan->contract = status == SINTER_OK ? plan->contract : (Contract){0};
        return SINTER_OK;
    }
    TRY(status);
    SortOrder declared = sort_order_declared(planner->scratch, metadata);
    if (declared.field_count && (!plan->order || plan->order->id != declared.id))
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "Timelake relies on every file being in the table's sort order. Drop --strategy and --sort-by");
    return SINTER_OK;
}
