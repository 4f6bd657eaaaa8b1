// The variant encoding: what is written reads back, and what is malformed is refused.
#include "format/variant.h"
#include "support/check.h"

#define BYTES(literal) ((Str){(const uint8_t *)(literal), sizeof(literal) - 1})
#define NAMES_A_B                                                                                            \
    BYTES("\x01\x02\x00\x01\x02"                                                                             \
          "ab")

static Error *const err = &(Error){0};
static Budget *budget;

static void assert_appends(VariantTag tag, int32_t scale, Str plain, Str expected) {
    g_auto(Buffer) out = {.budget = budget};
    ASSERT_OK(variant_append(&out, tag, scale, plain, err));
    g_assert_cmpmem(out.data, out.size, expected.data, expected.size);
}

static void test_primitives_are_written_as_the_format_says(void) {
    assert_appends(VARIANT_TRUE, 0, BYTES("\0"), BYTES("\x08"));
    assert_appends(VARIANT_INT8, 0, BYTES("\xfe\xff\xff\xff"), BYTES("\x0c\xfe"));
    assert_appends(VARIANT_STRING, 0, BYTES("n/a"), BYTES("\x0dn/a"));
    assert_appends(VARIANT_BINARY, 0, BYTES("z"), BYTES("\x3c\x01\0\0\0z"));
    assert_appends(VARIANT_DECIMAL16, 3, BYTES("\xfe\x01"),
                   BYTES("\x28\x03\x01\xfe\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"));
    g_auto(Buffer) out = {.budget = budget};
    ASSERT_FAILS(variant_append(&out, VARIANT_INT8, 0, BYTES("\x80\0\0\0"), err), SINTER_CORRUPT, "8 bits");
}

static void test_containers_widen_at_each_boundary(void) {
    static const size_t COUNTS[] = {0, 1, 51, 52, 255, 256, 257, 13107, 13108, 70000};
    for (size_t n = 0; n < 2 * G_N_ELEMENTS(COUNTS); n++) {
        VariantKind kind = n % 2 ? VARIANT_OBJECT : VARIANT_ARRAY;
        uint32_t count = (uint32_t)COUNTS[n / 2];
        g_auto(Buffer) out = {.budget = budget};
        g_autofree VariantMember *members = g_new(VariantMember, count);
        for (uint32_t i = 0; i < count; i++) {
            members[i] = (VariantMember){.name_id = i, .offset = out.size};
            ASSERT_OK(variant_append(&out, VARIANT_INT32, 0, (Str){(const uint8_t *)&i, sizeof i}, err));
        }
        ASSERT_OK(variant_enclose(&out, 0, kind, members, count, err));
        Variant parent, child;
        g_assert_true(variant_read(buffer_str(&out), &parent) && parent.kind == kind &&
                      parent.count == count);
        for (uint32_t i = 0; i < count; i++) {
            g_assert_true(variant_read(variant_child(&parent, i), &child) && child.value.integer == i);
            g_assert_true(kind == VARIANT_ARRAY || variant_name_id(&parent, i) == i);
        }
    }
}

static void test_malformed_variants_are_refused(void) {
    Str object = BYTES("\x02\x02\x00\x01\x00\x02\x03\x0c\x07\x04"); // {"a": 7, "b": true}
    ASSERT_OK(variant_check(NAMES_A_B, object, err));
    for (size_t size = 0; size < object.size; size++)
        ASSERT_FAILS(variant_check(NAMES_A_B, (Str){object.data, size}, err), SINTER_CORRUPT, "malformed");
    ASSERT_FAILS(variant_check(BYTES("\x02\x00\x00"), object, err), SINTER_CORRUPT, "version 1");
    ASSERT_FAILS(variant_check(BYTES("\x01\x00\x00"), object, err), SINTER_CORRUPT, "does not name");
    ASSERT_FAILS(variant_check(NAMES_A_B, BYTES("\xfc"), err), SINTER_CORRUPT, "not known");
}

// Each level is an array whose elements all start at the level below.
static Status check_tower(int depth, size_t width) {
    g_auto(Buffer) out = {.budget = budget};
    ASSERT_OK(variant_append(&out, VARIANT_NULL, 0, (Str){0}, err));
    for (int i = 0; i < depth; i++)
        ASSERT_OK(variant_enclose(&out, 0, VARIANT_ARRAY, (VariantMember[2]){0}, width, err));
    return variant_check(NAMES_A_B, buffer_str(&out), err);
}

static void test_no_variant_takes_unbounded_time(void) {
    ASSERT_OK(check_tower(VARIANT_MAX_DEPTH, 1));
    ASSERT_FAILS(check_tower(VARIANT_MAX_DEPTH + 1, 1), SINTER_UNSUPPORTED, "nested");
    ASSERT_FAILS(check_tower(100, 2), SINTER_CORRUPT, "overlap");
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_autoptr(Budget) owned = budget = budget_new(64 << 20);
    g_test_add_func("/variant/primitives", test_primitives_are_written_as_the_format_says);
    g_test_add_func("/variant/containers", test_containers_widen_at_each_boundary);
    g_test_add_func("/variant/malformed", test_malformed_variants_are_refused);
    g_test_add_func("/variant/limits", test_no_variant_takes_unbounded_time);
    return g_test_run();
}
