/* A Package is kept as a Config, which has the digest of its code. */
#include "base/encoding.h"
#include "base/fs.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "compat/fission/fission.h"
#include "compat/kubernetes.h"

#define ARCHIVE_SCHEME "archive://"
#define IS_TREE "spec.data.tree"
#define BUILD_COMMAND "FISSION_BUILD_COMMAND"

/* Changing it builds the package afresh. */
#define ANNOTATION_REBUILD "kaon/rebuild"

static bool holds_code(struct field *archive)
{
    return field_has(archive, "url") || field_has(archive, "literal") ||
           field_has(archive, "oci") || text_equal(field_text(archive, "type", NULL), "literal");
}

bool fission_package_is_built(struct foreign *package)
{
    return holds_code(field_at(package->root, "spec.source"));
}

static struct field *archive_of(struct foreign *package)
{
    return field_at(package->root,
                    fission_package_is_built(package) ? "spec.source" : "spec.deployment");
}

/* A runtime here tells code by its extension, where Fission has only one place for a lone file. */
static json_t *name_lone_file(const char *name, const char *extension)
{
    const char *own = strrchr(name, '.') ?: "";
    bool is_module = text_equal(own, ".mjs") || text_equal(own, ".cjs");
    bool runs_anything = text_equal(extension, ".sh");
    bool fits =
        text_equal(own, extension) || is_module || runs_anything || bundle_archive_suffix(name);
    return json_sprintf("%s%s", name, fits ? "" : extension);
}

static void settle_lone_part(json_t *part, struct foreign *package)
{
    struct fission_environment environment =
        fission_environment_of(field_at(package->root, "spec.environment"));
    const char *name = json_text_at(part, "name", "");
    json_object_set_new(part, "name", name_lone_file(name, environment.language.extension));
    if (!environment.keeps_archive || fission_package_is_built(package))
        json_object_set_new(part, "unpack", json_true());
}

/* Each of the next three adds to parts, unless there is a fault. */
static void add_local_parts(struct field *archive, const char *name, json_t *parts)
{
    struct foreign *package = field_owner(archive);
    struct foreign *spec = fission_archive_find(package, name);
    field_skip(archive, "checksum");
    if (!spec)
        field_fault(archive, "url", "no ArchiveUploadSpec is named %s", name);
    else if (!fission_archive_match(spec, parts))
        package->failed = true;

    json_t *first = json_array_get(parts, 0);
    if (json_array_size(parts) == 1 && !fs_is_folder(json_text_at(first, "path", "")))
        settle_lone_part(first, package);
}

static void add_download(struct field *archive, const char *url, json_t *parts)
{
    json_t *part = json_pack("{ss ss}", "name", "main", "url", url);
    const char *sum = field_text(archive, "checksum.sum", NULL);
    field_skip_if(archive, "checksum.type", "sha256");
    if (sum)
        json_object_set_new(part, "checksum", json_sprintf("sha256:%s", sum));
    settle_lone_part(part, field_owner(archive));
    json_array_append_new(parts, part);
}

static void add_literal(struct field *archive, json_t *parts)
{
    AUTO_BUFFER struct buffer bytes = {0};
    field_skip(archive, "checksum");
    if (!field_base64(archive, "literal", &bytes))
        return;
    AUTO_FREE char *encoded = base64_encode(buffer_slice(&bytes));
    json_t *part = json_pack("{ss ss}", "name", "main", "base64", encoded);
    settle_lone_part(part, field_owner(archive));
    json_array_append_new(parts, part);
}

/* The digest of the code that it has had since an earlier import, if that is what it means. */
static const char *kept_digest(struct foreign *package)
{
    struct field *archive = archive_of(package);
    const char *digest = json_text_at(package->stored, "spec.data.digest", NULL);
    const char *url = field_text(archive, "url", "");
    if (!package->given)
        return digest;
    if (package->origin.file || field_has(archive, "literal"))
        return NULL;
    if (slice_starts_with(slice_of(url), SLICE(ARCHIVE_SCHEME)))
        return fission_archive_find(package, url + strlen(ARCHIVE_SCHEME)) ? NULL : digest;
    return *url ? NULL : digest;
}

/* A Function's spec.source, which the caller owns. */
static json_t *source_of(struct foreign *package)
{
    struct field *archive = archive_of(package);
    const char *digest = kept_digest(package);
    if (digest)
        return json_pack("{ss}", "digest", digest);

    const char *url = field_text(archive, "url", "");
    json_t *parts = json_array();
    if (field_has(archive, "literal"))
        add_literal(archive, parts);
    else if (slice_starts_with(slice_of(url), SLICE(ARCHIVE_SCHEME)))
        add_local_parts(archive, url + strlen(ARCHIVE_SCHEME), parts);
    else if (text_equal(field_text(archive, "type", NULL), "oci") || field_has(archive, "oci"))
        field_fault(archive, "type", "code in an OCI image is not supported; give its files");
    else if (*url)
        add_download(archive, url, parts);
    else
        field_fault(package->root, "spec", "has neither a source nor a deployment");
    return json_pack("{so}", "parts", parts);
}

/* Once the source is only a digest, its Config remembers. */
bool fission_package_is_tree(struct foreign *package)
{
    if (kept_digest(package))
        return json_at(package->stored, IS_TREE) != NULL;
    AUTO_JSON json_t *source = source_of(package);
    const json_t *parts = json_at(source, "parts"), *first = json_array_get(parts, 0);
    return json_array_size(parts) > 1 || bundle_archive_suffix(json_text_at(first, "name", "")) ||
           (json_at(first, "path") && fs_is_folder(json_text_at(first, "path", "")));
}

void fission_set_build_command(struct field *command, struct draft *function)
{
    static const char *const stock[] = {"build", "/build", "/usr/local/bin/build",
                                        "/usr/local/bin/defaultBuildCmd"};
    const char *text = field_text(command, "", NULL);
    if (!text)
        return;
    if (strpbrk(text, ";&|<>()$`\n"))
        field_fault(command, "",
                    "is run without a shell, so it may hold none of ; & | < > ( ) $ `");
    draft_set_key(function, "spec.build.env", BUILD_COMMAND, text, command);

    /* Left to itself, a runtime keeps the dependencies from one build to the next. */
    for (size_t i = 0; i < ARRAY_LEN(stock); i++)
        if (text_equal(text, stock[i]))
            json_object_del(json_at(draft_object(function), "spec.build.env"), BUILD_COMMAND);
}

void fission_package_furnish(struct foreign *package, const struct fission_environment *environment,
                             struct draft *function, struct field *cause)
{
    draft_set(function, "spec.source", source_of(package), cause);
    if (!fission_package_is_built(package)) {
        draft_set(function, "spec.build.skip", json_true(), NULL);
        return;
    }
    fission_environment_furnish_build(environment, function);
    fission_set_build_command(field_at(package->root, "spec.buildcmd"), function);
    const json_t *rebuild = json_object_get(package->annotations, ANNOTATION_REBUILD);
    draft_set_text(function, "spec.build.cacheKey", json_string_value(rebuild), NULL);
}

void fission_translate_package(struct foreign *package)
{
    struct field *spec = field_at(package->root, "spec"), *archive = archive_of(package);
    struct draft *config = draft_new(package, KIND_CONFIG, "package");
    AUTO_JSON json_t *source = source_of(package);
    if (json_at(source, "digest")) {
        draft_set(config, "spec.data", json_copy(source), NULL);
        field_skip(archive, "");
    } else {
        draft_set(config, "spec.source", json_incref(source), archive);
    }
    if (fission_package_is_tree(package))
        draft_set_text(config, IS_TREE, "true", NULL);
    fission_follow(field_at(spec, "environment"), "Environment");

    /* The original must still tell which of the two archives it had. */
    if (field_has(archive, "literal")) {
        field_skip(archive, "");
        field_redact(archive, "", json_pack("{ss}", "type", "literal"));
    }
    field_text(archive, "type", NULL);
    field_withhold(spec, "deployment.literal");

    if (!fission_package_is_built(package)) {
        field_decline(spec, "buildcmd", "there is no source to build");
        return;
    }
    fission_set_build_command(field_at(spec, "buildcmd"), draft_new_scratch(package));
    if (holds_code(field_at(spec, "deployment")))
        field_decline(spec, "deployment", "the source is built instead");
}
