#include "unit.h"

#include "model/trigger.h"
#include "model/yaml.h"

/* Gives the trigger this spec, as the server would. */
static void edit(json_t **trigger, const char *spec)
{
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    assert_int_equal(yaml_read("spec", slice_of(spec), &file, &err), 0);
    json_t *next = json_pack("{sO}", "spec", file.documents[0].value);
    json_object_set_new(next, "status",
                        json_pack("{so}", "lanes", trigger_assign_lanes(*trigger, next)));
    json_int_t generation = json_int_at(*trigger, "metadata.generation", 0) + 1;
    json_object_set_new(next, "metadata", json_pack("{sI}", "generation", generation));
    json_decref(*trigger);
    *trigger = next;
}

/* Each as LANE>TARGET. The caller frees the result. */
static char *lanes_of(const json_t *trigger)
{
    AUTO_JSON json_t *labels =
        json_pack("{s{ss} s{ss} s{ss}}", "a", "team", "x", "b", "team", "x", "c", "team", "y");
    AUTO_JSON json_t *lanes = trigger_lanes(trigger, labels);
    struct buffer text = {0};
    size_t i;
    json_t *lane;
    json_array_foreach(lanes, i, lane) {
        const char *name = json_string_value(lane);
        buffer_printf(&text, "%s%s>%s", i ? " " : "", name, trigger_target(trigger, name, "id"));
    }
    return buffer_take(&text);
}

TEST(a_function_keeps_its_lane_through_every_edit)
{
    static const char *const steps[][2] = {
        {"functions: [a]", ">a"},
        {"functions: [b, a@2]", "b>b >a@2"},
        {"selector: {team: x}", ">a b>b"},
        {"functions: [b]", "b>b"},
        {"split: {b@1: 0, b@2: 1}", "b>b@2"},
        {"functions: [b]", "b>b"},
        {"functions: [c]", "b>c"},
        {"functions: [b, c, a]", "b.6>b b>c >a"},
        {"functions: [b]", "b.6>b"},
        {"functions: [d]", "b.6>d"},
        {"functions: [b, c, d]", "b.9>b b>c b.6>d"},
    };
    AUTO_JSON json_t *trigger = NULL;
    for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
        edit(&trigger, steps[i][0]);
        AUTO_FREE char *lanes = lanes_of(trigger);
        assert_string_equal(lanes, steps[i][1]);
    }
}

TEST(a_lane_that_is_only_draining_keeps_its_function)
{
    AUTO_JSON json_t *trigger = NULL;
    edit(&trigger, "functions: [a, b, c]");
    edit(&trigger, "split: {b@1: 1}");
    assert_string_equal(trigger_target(trigger, TRIGGER_MAIN_LANE, "id"), "a");
    assert_string_equal(trigger_target(trigger, "c", "id"), "c");
}

TEST(a_split_follows_its_weights_for_ids_that_count_up)
{
    AUTO_JSON json_t *trigger = NULL;
    edit(&trigger, "split: {a: 90, none: 0, b: 10}");
    int few = 0;
    for (int i = 0; i < 10000; i++) {
        AUTO_FREE char *id = xasprintf("orders/3/%d", i);
        const char *target = trigger_target(trigger, TRIGGER_MAIN_LANE, id);
        assert_string_not_equal(target, "none");
        few += target[0] == 'b';
    }
    assert_in_range(few, 900, 1100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_keeps_its_lane_through_every_edit),
        cmocka_unit_test(a_lane_that_is_only_draining_keeps_its_function),
        cmocka_unit_test(a_split_follows_its_weights_for_ids_that_count_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
