#include "server/buckets/listing.h"

Status list_allowed_spaces(const Request *request, Shelf *shelf, Resource within, PageRequest page,
                           SpacePage *out, Error *err) {
    *out = (SpacePage){0};
    do {
        SpacePage part = {0};
        TRY(shelf_list_spaces(shelf, within.space, page, &part, err));
        for (size_t i = 0; i < part.items.count; i++) {
            Resource resource = {within.bucket, part.items.items[i].name};
            if (!access_allows_within(request->principal, request->route->action, resource))
                continue;
            VEC_PUSH(request->arena, &out->items, part.items.items[i]);
            page.limit--;
        }
        out->next = page.after = part.next;
    } while (page.after && page.limit);
    return SINTER_OK;
}

Status list_allowed_items(const Request *request, Shelf *shelf, Resource within, ItemKinds kinds,
                          PageRequest page, ItemPage *out, Error *err) {
    *out = (ItemPage){0};
    do {
        ItemPage part = {0};
        TRY(shelf_list(shelf, within.space, kinds, page, &part, err));
        for (size_t i = 0; i < part.items.count; i++) {
            TableName name = part.items.items[i].name;
            if (!access_allows(request->principal, request->route->action,
                               (Resource){within.bucket, name.space, name.name}))
                continue;
            VEC_PUSH(request->arena, &out->items, part.items.items[i]);
            page.limit--;
        }
        out->next = page.after = part.next;
    } while (page.after && page.limit);
    return SINTER_OK;
}
