#include "controller/duties.h"

#include "controller/built_in.h"
#include "controller/collector.h"
#include "controller/feed.h"
#include "controller/logs.h"
#include "controller/members.h"
#include "controller/post.h"
#include "controller/relay.h"
#include "controller/reply.h"
#include "controller/usage_keeper.h"

struct duties {
    struct controller *controller;
    struct installation installation;
    bool is_installed; /* or being so */
};

struct duties *duties_take_up(struct controller *controller)
{
    struct duties *duties = xmalloc(sizeof *duties);
    *duties = (struct duties){controller};
    controller->members = members_new(controller);
    controller->logs = logs_new(controller);
    feed_sweep_logs(controller->feed);
    controller->collector = collector_start(controller);
    post_resume(controller);
    return duties;
}

static void on_installed(struct installation *installation)
{
    struct duties *duties = CONTAINER_OF(installation, struct duties, installation);
    duties->is_installed = !installation->was_interrupted;
    if (duties->is_installed)
        role_announce_ready();
}

void duties_install(struct duties *duties)
{
    if (duties->is_installed)
        return;
    duties->is_installed = true;
    duties->installation = (struct installation){duties->controller, .done = on_installed};
    struct error ignored; /* The same files were read at the start. */
    built_in_install(&duties->installation, &ignored);
}

bool duties_lay_down(struct duties *duties)
{
    struct controller *controller = duties->controller;
    replies_end_open_ended(controller, relay_to_leader);
    if (replies_include_leaders(controller) || !usage_keeper_close(controller->usage) ||
        !post_close(controller->post))
        return false;
    controller->logs = NULL;
    return true;
}

void duties_let_go(struct duties *duties)
{
    post_let_go(duties->controller->post);
}
