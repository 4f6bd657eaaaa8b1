#include "simulation/hazards.h"

#include "simulation/actors.h"
#include "simulation/model.h"
#include "simulation/rivals.h"
#include "simulation/scenario.h"

// Each happens at one call in so many. Most go where a race or a doubt matters.
static const struct {
    int stall, rival, crash, fault, intrusion;
} ODDS[] = {
    [STORE_READS] = {100, 80, 600, 300},     [STORE_WRITES] = {50, 30, 300, 150},
    [STORE_DELETES] = {4, 8, 20, 10, 8},     [STORE_COMMITS] = {4, 3, 24, 5, 4},
    [CATALOG_READS] = {16, 16, 150, 60, 40}, [CATALOG_COMMITS] = {4, 3, 24, 4, 4},
};

static void stall(void) {
    count(EVENT_STALL, 1);
    actor_sleep(pick((size_t)world.pace_ms << pick(5)));
}

// Only its age protects a file that is yet to be committed, so no write may outlast the floor on that age.
static void end_if_overdue(void) {
    int64_t since_ms = actor->job->first_write_ms;
    if (!since_ms || clock_highest_ms() - since_ms < DAY_MS - HOUR_MS)
        return;
    say("is ended, since its files are nearly a day old");
    actor->job->was_troubled = true;
    actor_kill(actor);
}

static void interrupt(Effect effect, const char *call, const char *location) {
    if (one_in(ODDS[effect].stall)) {
        say("stalls before: %s %s", call, location);
        stall();
    }
    if (ODDS[effect].intrusion && one_in(ODDS[effect].intrusion) && !world.is_calm) {
        say("lets others go before: %s %s", call, location);
        scenario_intrude();
    }
    if (one_in(ODDS[effect].rival) && !world.is_calm)
        count(EVENT_RIVAL_INSIDE, rivals_move());
    if (world.has[WITH_CANCELS] && actor->context && one_in(ODDS[effect].crash)) {
        say("is cancelled before: %s %s", call, location);
        count(EVENT_CANCEL, 1);
        actor->job->was_troubled = true;
        context_cancel(actor->context);
    }
    if (world.has[WITH_CRASHES] && one_in(ODDS[effect].crash)) {
        say("crashes before: %s %s", call, location);
        count(EVENT_CRASH, 1);
        actor->job->was_troubled = true;
        actor_kill(actor);
    }
}

static Hazard pick_fault(Effect effect) {
    static const Hazard LAST[] = {
        [STORE_READS] = IS_DROPPED,     [STORE_WRITES] = LOSES_ANSWER, [STORE_DELETES] = ARRIVES_LATE,
        [STORE_COMMITS] = ARRIVES_LATE, [CATALOG_READS] = IS_DROPPED,  [CATALOG_COMMITS] = ARRIVES_TWICE};
    if (actor->outage_calls > 0) {
        actor->outage_calls--;
        return IS_DROPPED;
    }
    if (!world.has[effect >= STORE_COMMITS ? WITH_CATALOG_FAULTS : WITH_STORE_FAULTS] ||
        !one_in(ODDS[effect].fault))
        return GOES_THROUGH;
    actor->outage_calls = one_in(3) ? 1 << pick(5) : 0;
    return (Hazard)(1 + pick(LAST[effect]));
}

static void note_fault(Effect effect, Hazard hazard, const char *call, const char *location) {
    static const char *const NAMES[] = {[IS_REFUSED] = "is refused",
                                        [IS_DROPPED] = "is dropped",
                                        [LOSES_ANSWER] = "loses its answer",
                                        [ARRIVES_LATE] = "will arrive late",
                                        [ARRIVES_TWICE] = "arrives twice"};
    bool is_catalog = effect >= CATALOG_READS;
    say("fault: %s %s %s", call, location, NAMES[hazard]);
    actor->job->was_troubled = true;
    count(is_catalog ? EVENT_CATALOG_FAILED : EVENT_STORE_FAILED, hazard <= IS_DROPPED);
    count(is_catalog ? EVENT_CATALOG_LOST : EVENT_STORE_LOST, hazard == LOSES_ANSWER);
    count(EVENT_STORE_LATE, hazard == ARRIVES_LATE && !is_catalog);
    actor->job->was_repeated |= hazard == ARRIVES_TWICE;
    count(EVENT_CATALOG_REPEATED, hazard == ARRIVES_TWICE);
}

Hazard hazard_meet(Effect effect, const char *call, const char *location) {
    digest(str_of(location));
    if (actor->is_undisturbed)
        return GOES_THROUGH;
    count(EVENT_CALL, 1);
    clock_spend_ms(1);
    actor->least_sleep_ms = 0;
    if (!world.is_calm)
        interrupt(effect, call, location);
    end_if_overdue();
    if (world.verbosity > 1)
        say("  %s %s", call, location);
    Hazard hazard = world.is_calm ? GOES_THROUGH : pick_fault(effect);
    if (hazard != GOES_THROUGH)
        note_fault(effect, hazard, call, location);
    return hazard;
}

void hazard_await_answer(void) {
    if (!actor->is_undisturbed && !world.is_calm)
        interrupt(STORE_DELETES, "the answer to", "its commit");
}

typedef struct {
    void (*arrive)(void *request);
    void *request;
    const Actor *sender;
} Straggler;

static void straggle(void *data) {
    const Straggler *self = data;
    actor->is_undisturbed = true;
    stall();
    end_if_overdue();
    say("a request of %s arrives", self->sender->name);
    int before = actor->job->landings;
    self->arrive(self->request);
    count(EVENT_LANDED_LATE, actor->job->landings - before);
    count(EVENT_LANDED_AFTER_END, self->sender->has_ended && actor->job->landings > before);
}

void hazard_send_late(void (*arrive)(void *request), void *request) {
    Straggler *straggler = ARENA_NEW(world.arena, Straggler, 1);
    *straggler = (Straggler){arrive, request, actor};
    scenario_await(actor_start("late", actor->job, straggle, straggler));
}
