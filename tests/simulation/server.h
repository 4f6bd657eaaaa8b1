// simulation/server.h: the product's scheduler, with its state, and children that run the product's orders.
#pragma once
#include "simulation/model.h"

// ---- server.c

void server_start(void);
void server_meddle(void); // asks something of it, pauses it, drains it or kills it
void server_note_commit(void);
// Once all is calm: it must catch up with whatever is due, and then drain.
void server_finish(void);

// A child is about to be given this order, while this many others hold a slot.
void server_check_order(const json_t *order, int slots_taken);

// ---- children.c

void children_kill_all(void);
bool children_are_gone(void);
