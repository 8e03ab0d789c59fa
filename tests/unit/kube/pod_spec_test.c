#include "kube/pod_spec.h"

#include "base/text.h"
#include "unit.h"

static struct error err;

/* With ' for ". */
static json_t *parse(const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *c = copy; *c; c++)
        if (*c == '\'')
            *c = '"';
    json_t *value = NULL;
    assert_int_equal(json_parse(slice_of(copy), &value, &err), 0);
    return value;
}

static json_t *runtime_with(const char *pod)
{
    AUTO_FREE char *text = xasprintf("{'metadata': {'name': 'python'}, 'spec': {'pod': %s, "
                                     "'run': {'image': 'python:3', 'command': ['python3']}}}",
                                     pod);
    return parse(text);
}

/* NULL if it is refused. */
static json_t *make(const json_t *runtime, struct pod_order order)
{
    AUTO_JSON json_t *kubernetes = parse("{'release': 'shop', 'image': 'kaon:1'}");
    struct role role = {
        .role_token = "token",
        .settings = {.kubernetes = kubernetes, .network = "private", .tmp_size = MIB},
    };
    order.role = &role;
    order.runtime = runtime;
    json_t *pod = NULL;
    return pod_spec_make(&order, &pod, &err) == 0 ? pod : NULL;
}

static json_t *container_of(const json_t *pod, const char *list, size_t index)
{
    return json_array_get(json_at(json_at(pod, "spec"), list), index);
}

TEST(a_pod_is_restricted_and_has_no_token)
{
    AUTO_JSON json_t *runtime = runtime_with("{'runtimeClassName': 'gvisor'}");
    AUTO_JSON json_t *pod = make(runtime, (struct pod_order){0});
    assert_false(json_bool_at(pod, "spec.automountServiceAccountToken", true));
    assert_false(json_bool_at(pod, "spec.enableServiceLinks", true));
    assert_true(json_bool_at(pod, "spec.securityContext.runAsNonRoot", false));
    assert_string_equal(json_text_at(pod, "spec.runtimeClassName", ""), "gvisor");
    assert_string_equal(json_text_at(pod, "metadata.labels.kaon/network", ""), "private");
    assert_non_null(json_object_get(json_at(pod, "metadata.annotations"),
                                    "cluster-autoscaler.kubernetes.io/safe-to-evict"));

    const json_t *gate = container_of(pod, "containers", 0);
    const json_t *function = container_of(pod, "containers", 1);
    assert_int_equal(json_int_at(gate, "securityContext.runAsUser", 0), 65532);
    assert_int_equal(json_int_at(function, "securityContext.runAsUser", 0), 65533);

    const json_t *mounts = json_at(function, "volumeMounts");
    for (size_t i = 0; i < json_array_size(mounts); i++) {
        const json_t *mount = json_array_get(mounts, i);
        assert_int_equal(json_bool_at(mount, "readOnly", false),
                         !text_equal(json_text_at(mount, "mountPath", ""), "/tmp"));
    }
}

TEST(an_image_keeps_its_entrypoint_and_its_user_unless_that_will_not_do)
{
    AUTO_JSON json_t *runtime =
        parse("{'spec': {'images': true, 'pod': {'runtimeClassName': 'gvisor'}}}");
    AUTO_JSON json_t *object = parse("{'spec': {'source': {'image': 'bill:1'}}}");
    struct revision revision = revision_read(object);
    struct pod_order order = {.image = &revision, .memory = revision.memory};
    AUTO_JSON json_t *pod = make(runtime, order);
    const json_t *function = container_of(pod, "containers", 0);
    assert_string_equal(json_text_at(pod, "spec.runtimeClassName", ""), "gvisor");
    assert_string_equal(json_text_at(function, "image", ""), "bill:1");
    assert_null(json_at(function, "command"));
    assert_null(json_at(function, "securityContext.runAsUser"));
    assert_null(json_at(pod, "spec.securityContext.runAsUser"));
    assert_true(json_bool_at(pod, "spec.securityContext.runAsNonRoot", false));

    order.picks_user = true;
    AUTO_JSON json_t *second = make(runtime, order);
    function = container_of(second, "containers", 0);
    assert_int_equal(json_int_at(function, "securityContext.runAsUser", 0), 65533);
}

TEST(a_runtime_cannot_undo_that)
{
    static const char *const cases[][2] = {
        {"{'volumes': [{'name': 'root', 'hostPath': {'path': '/'}}]}", "hostPath"},
        {"{'volumes': [{'name': 't', 'projected': {'sources': [{'serviceAccountToken': {}}]}}]}",
         "service-account token"},
        {"{'volumes': [{'name': 'kaon-code', 'emptyDir': {}}]}", "does not begin with kaon-"},
        {"{'volumes': {'name': 'v'}}", "must be a list"},
        {"{'volumeMounts': [{'name': 'kaon-state', 'mountPath': '/s'}]}", "own volumes"},
        {"{'volumeMounts': [{'name': 'v', 'mountPath': '/function'}]}", "/function"},
        {"{'labels': {'kaon/network': 'host'}}", "kaon/network"},
        {"{'annotations': {'container.apparmor.security.beta.kubernetes.io/gate': 'unconfined'}}",
         "apparmor"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *runtime = runtime_with(cases[i][0]);
        assert_null(make(runtime, (struct pod_order){0}));
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(a_runtime_needs_an_image)
{
    AUTO_JSON json_t *runtime = runtime_with("{}");
    json_object_del(json_at(runtime, "spec.run"), "image");
    assert_null(make(runtime, (struct pod_order){0}));
    assert_contains(err.message, "spec.run.image");
}

TEST(limits_are_the_runtimes_unless_the_function_needs_more)
{
    AUTO_JSON json_t *plain = runtime_with("{}");
    struct pod_limits limits =
        pod_spec_limits(&(struct pod_order){.runtime = plain, .millicores = 4000});
    assert_int_equal(limits.memory, GIB);
    assert_int_equal(limits.millicores, 0);

    AUTO_JSON json_t *runtime =
        runtime_with("{'resources': {'limits': {'memory': '512Mi', 'cpu': 0.5, 'gpu': 1}}}");
    limits = pod_spec_limits(&(struct pod_order){.runtime = runtime, .memory = MIB});
    assert_int_equal(limits.memory, 512 * MIB);
    assert_int_equal(limits.millicores, 500);

    AUTO_JSON json_t *pod = make(runtime, (struct pod_order){.memory = GIB, .millicores = 2000});
    AUTO_JSON json_t *expected = parse("{'memory': '1024Mi', 'cpu': '2000m', 'gpu': 1}");
    assert_true(
        json_equal(json_at(container_of(pod, "containers", 1), "resources.limits"), expected));
}

static void assert_requests_cpu(const char *wishes, struct pod_order order, const char *expected)
{
    AUTO_JSON json_t *runtime = runtime_with(wishes);
    AUTO_JSON json_t *pod = make(runtime, order);
    const json_t *function = container_of(pod, "containers", 1);
    assert_string_equal(json_text_at(function, "resources.requests.cpu", ""), expected);
}

TEST(a_request_of_ours_is_never_over_the_limit)
{
    struct pod_order build = {.purpose = POD_FOR_BUILD, .memory = GIB};
    const char *small = "{'resources': {'limits': {'cpu': '50m'}}}";
    assert_requests_cpu("{}", build, "100m");
    assert_requests_cpu(small, build, "50m");
    assert_requests_cpu(small, (struct pod_order){0}, "10m");
}

TEST(long_scripts_with_dollars_survive_expansion)
{
    AUTO_BUFFER struct buffer script = {0};
    for (int i = 0; i < 10000; i++)
        buffer_append(&script, SLICE("echo $(HOME) $$ é\n"));
    AUTO_JSON json_t *runtime = runtime_with("{}");
    json_object_set_new(json_at(runtime, "spec.run"), "scripts",
                        json_pack("{ss}", "run", buffer_string(&script)));
    AUTO_JSON json_t *pod = make(runtime, (struct pod_order){0});

    AUTO_BUFFER struct buffer joined = {0};
    const json_t *variables = json_at(container_of(pod, "initContainers", 0), "env");
    assert_string_equal(json_text_at(json_array_get(variables, 1), "name", ""), "KAON_SETUP_2");
    for (size_t i = 0; i < json_array_size(variables); i++) {
        size_t before = joined.length;
        for (const char *c = json_text_at(json_array_get(variables, i), "value", ""); *c; c++) {
            if (*c == '$')
                assert_int_equal(*++c, '$');
            buffer_append_byte(&joined, *c);
        }
        assert_true(joined.length - before < 128 * KIB);
    }

    AUTO_JSON json_t *setup = NULL;
    assert_int_equal(json_parse(buffer_slice(&joined), &setup, &err), 0);
    assert_string_equal(json_text_at(setup, "scripts.run", ""), buffer_string(&script));
}

TEST(trouble_is_told_with_its_cause)
{
    static const char *const cases[][2] = {
        {"{'conditions': [{'type': 'PodScheduled', 'status': 'False', 'reason': 'Unschedulable', "
         "'message': '0/1 nodes'}]}",
         "no node can take the pod (Unschedulable: 0/1 nodes)"},
        {"{'containerStatuses': [{'image': 'a:1', 'state': {'waiting': {'reason': "
         "'ErrImagePull'}}}]}",
         "the image a:1 cannot be pulled (ErrImagePull)"},
        {"{'initContainerStatuses': [{'name': 'furnish', 'state': {'waiting': {'reason': "
         "'CrashLoopBackOff'}}, 'lastState': {'terminated': {'exitCode': 1, 'reason': 'Error', "
         "'message': 'no\\nfiles\\n'}}}]}",
         "the container furnish ended with status 1 (Error: no files)"},
        {"{'phase': 'Failed', 'reason': 'Evicted', 'message': 'low on memory'}",
         "Kubernetes ended the pod (Evicted: low on memory)"},
        {"{'initContainerStatuses': [{'state': {'terminated': {'exitCode': 0}}}], "
         "'containerStatuses': [{'state': {'waiting': {'reason': 'PodInitializing'}}}]}",
         "nothing"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *pod = json_pack("{so}", "status", parse(cases[i][0]));
        AUTO_FREE char *trouble = pod_trouble(pod);
        assert_string_equal(trouble ? trouble : "nothing", cases[i][1]);
    }
}

/* "VOLUME/SUBPATH:PATH" for each, the volumes without their prefix. The caller frees it. */
static char *describe_mounts(const json_t *container)
{
    struct buffer text = {0};
    size_t i;
    json_t *mount;
    json_array_foreach(json_at(container, "volumeMounts"), i, mount)
        buffer_printf(&text, "%s%s/%s:%s", i ? " " : "",
                      json_text_at(mount, "name", "") + strlen(KUBE_VOLUME("")),
                      json_text_at(mount, "subPath", ""), json_text_at(mount, "mountPath", ""));
    return buffer_take(&text);
}

TEST(a_sidecar_is_restricted_and_has_no_way_to_unverified_code)
{
    AUTO_JSON json_t *runtime =
        parse("{'spec': {'run': {'sidecar': {'image': 'env:1', 'folder': '/userfunc'}}}}");
    AUTO_JSON json_t *links =
        parse("{'/app': '/function', '/db': '/secrets/shop/db', '/l': '/kaon/libraries/a/b'}");
    AUTO_JSON json_t *pod = make(runtime, (struct pod_order){.links = links});

    const json_t *function = container_of(pod, "containers", 1);
    AUTO_FREE char *ours = describe_mounts(function);
    assert_string_equal(json_text_at(function, "image", ""), "kaon:1");
    assert_non_null(
        strstr(ours, " code/:/app secrets/shop/db:/db libraries/a/b:/l sidecar/:/userfunc"));

    const json_t *sidecar = container_of(pod, "initContainers", 1);
    AUTO_FREE char *theirs = describe_mounts(sidecar);
    assert_string_equal(
        theirs, "secrets/:/secrets configs/:/configs secrets/shop/db:/db sidecar/:/userfunc");
    assert_int_equal(json_int_at(sidecar, "securityContext.runAsUser", 0), 65533);
    assert_false(json_bool_at(sidecar, "securityContext.allowPrivilegeEscalation", true));

    AUTO_JSON json_t *inside = parse("{'/userfunc/user': '/function'}");
    assert_null(make(runtime, (struct pod_order){.links = inside}));
    assert_non_null(strstr(err.message, "overlaps /userfunc"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_is_restricted_and_has_no_token),
        cmocka_unit_test(an_image_keeps_its_entrypoint_and_its_user_unless_that_will_not_do),
        cmocka_unit_test(a_runtime_cannot_undo_that),
        cmocka_unit_test(a_sidecar_is_restricted_and_has_no_way_to_unverified_code),
        cmocka_unit_test(a_runtime_needs_an_image),
        cmocka_unit_test(limits_are_the_runtimes_unless_the_function_needs_more),
        cmocka_unit_test(a_request_of_ours_is_never_over_the_limit),
        cmocka_unit_test(long_scripts_with_dollars_survive_expansion),
        cmocka_unit_test(trouble_is_told_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
