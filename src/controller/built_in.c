#include "controller/built_in.h"

#include "base/fs.h"
#include "base/text.h"
#include "model/yaml.h"

int built_in_read(const char *path, enum kind_id kind, json_t **ret, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_YAML struct yaml_file file = {0};
    int r = fs_read_file(AT_FDCWD, path, MIB, &text, err);
    if (r == 0)
        r = yaml_read(path, buffer_slice(&text), &file, err);
    if (r < 0)
        return r;
    if (file.count != 1 ||
        !text_equal(json_text_at(file.documents->value, "kind", ""), kinds[kind].name))
        return error_say(err, -EINVAL, "%s must hold one %s", path, kinds[kind].name);

    struct fault fault;
    if (kind_check_object(file.documents->value, OBJECT_FROM_API, ret, &fault) < 0)
        return error_say(err, -EINVAL, "%s:%d: %s", path, yaml_line(file.documents, fault.field),
                         fault.error.message);
    return 0;
}
