#include "net/aws/services.h"

#include "base/properties.h"

const char *aws_endpoint(Arena *arena, const char *service, const char *region) {
    static const Property DOMAINS[] = {
        {"cn-", "amazonaws.com.cn"},   {"eusc-", "amazonaws.eu"},      {"us-iso-", "c2s.ic.gov"},
        {"us-isob-", "sc2s.sgov.gov"}, {"eu-isoe-", "cloud.adc-e.uk"}, {"us-isof-", "csp.hci.ic.gov"},
    };
    const char *domain = "amazonaws.com";
    for (size_t i = 0; i < G_N_ELEMENTS(DOMAINS); i++)
        if (g_str_has_prefix(region, DOMAINS[i].key))
            domain = DOMAINS[i].value;
    return arena_printf(arena, "https://%s.%s.%s", service, region, domain);
}

// The stem is in Throttling, ThrottlingException, RequestThrottled and their kin.
bool aws_is_throttling(const char *code) {
    static const char *const OTHERS[] = {"TooManyRequestsException", "RequestLimitExceeded",
                                         "BandwidthLimitExceeded", NULL};
    return code && (strstr(code, "Throttl") || g_strv_contains(OTHERS, code));
}
