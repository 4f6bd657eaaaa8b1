// server/buckets/listing.h: pages of what a request's key may list with its route's action. They are full
// however much is left out, and their tokens name nothing that is. The request's thread only.
#pragma once
#include "server/buckets/shelf.h"
#include "server/request.h"

// The children of the resource's namespace, where "" is the top; or those of every depth in its whole bucket.
MUST_USE Status list_allowed_spaces(const Request *request, Shelf *shelf, Resource within, PageRequest page,
                                    SpacePage *out, Error *err);
// In the resource's namespace, or in its whole bucket.
MUST_USE Status list_allowed_items(const Request *request, Shelf *shelf, Resource within, ItemKinds kinds,
                                   PageRequest page, ItemPage *out, Error *err);
