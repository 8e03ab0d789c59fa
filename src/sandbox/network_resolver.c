#include "sandbox/network_resolver.h"

#include <sys/stat.h>

#include "base/fs.h"
#include "sandbox/root.h"

#define RESOLV_CONF "/etc/resolv.conf"

/* The family is AF_UNSPEC unless the line names a server. */
static struct ip_range server_in(struct slice line)
{
    struct slice keyword = SLICE("nameserver");
    if (!slice_starts_with(line, keyword))
        return (struct ip_range){.family = AF_UNSPEC};
    struct slice rest = slice_trim(slice_skip(line, keyword.length));
    AUTO_FREE char *address = xstrndup(rest.data, rest.length);
    address[strcspn(address, " \t\r%#;")] = '\0';
    return ip_range_of(address);
}

struct resolver resolver_adapt(struct slice text, const struct ip_ranges *unreachable,
                               bool has_ipv6)
{
    struct resolver resolver = {0};
    bool can_forward[IP_VERSION_COUNT] = {true, has_ipv6};
    while (text.length) {
        struct slice line = slice_split(&text, '\n');
        struct ip_range server = server_in(line);
        int version = server.family == AF_INET6 ? IP_V6 : IP_V4;

        if (!ip_ranges_cover(unreachable, &server)) {
            buffer_printf(&resolver.text, "%.*s\n", SLICE_ARGS(line));
        } else {
            resolver.differs = true;
            resolver.forwards[version] |= can_forward[version];
            if (can_forward[version])
                buffer_printf(&resolver.text, "nameserver %s\n", ip_plans[version].resolver);
        }
        if (server.family != AF_UNSPEC)
            can_forward[version] = false;
    }
    /* An old pasta forwards no TCP, so long answers have to fit in a datagram. */
    if (resolver.differs)
        buffer_append(&resolver.text, SLICE("options edns0\n"));
    return resolver;
}

static int mount_text(int pidfd, struct slice text, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/kaon-resolver-XXXXXX", fs_temporary_folder());
    AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -errno, "create %s", path);

    int r = fchmod(fd, 0644) < 0 ? -errno : fs_write_all(fd, text);
    if (r < 0)
        error_set(err, r, "write %s", path);
    else
        r = root_graft(pidfd, &(struct root_graft){.source = path, .target = RESOLV_CONF}, 1, err);
    unlink(path);
    return r;
}

int resolver_install(int pidfd, const struct ip_ranges *unreachable, bool has_ipv6,
                     bool ret_forwards[IP_VERSION_COUNT], struct error *err)
{
    AUTO_BUFFER struct buffer hosts = {0};
    int r = fs_read_file(AT_FDCWD, RESOLV_CONF, MIB, &hosts, err);
    if (r < 0 && r != -ENOENT)
        return r;

    struct resolver resolver = resolver_adapt(buffer_slice(&hosts), unreachable, has_ipv6);
    r = resolver.differs ? mount_text(pidfd, buffer_slice(&resolver.text), err) : 0;
    buffer_release(&resolver.text);
    if (r == 0)
        memcpy(ret_forwards, resolver.forwards, sizeof resolver.forwards);
    return r;
}
