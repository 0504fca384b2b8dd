#include "ipmi/session.h"

#include "common/password.h"

#include <fcntl.h>
#include <unistd.h>

/* BMCs drop a session after a minute without a command. */
#define LONGEST_PERIOD_NS (30 * JT_SECOND)

enum {
    CIPHER_SHA256_AES = 17,
    CIPHER_SHA1_AES = 3
};

static bool is_version_2(const struct jt_remote *remote)
{
    return jt_equal(remote->url.transport, "lanplus");
}

static int configure_lan(struct jt_ipmi_session *session, struct jt_remote *remote)
{
    const struct jt_url *url = &remote->url;
    size_t longest =
        is_version_2(remote) ? IPMI_2_0_MAX_PASSWORD_LENGTH : IPMI_1_5_MAX_PASSWORD_LENGTH;
    double cipher = -1;
    int status = jt_url_number(url, "cipher", 1, CIPHER_SHA256_AES, &cipher);

    if (status == 0)
        status = jt_remote_passwords(remote, JT_IPMI_PASSWORD, &session->password, NULL, NULL);
    if (status < 0)
        return status;
    session->privilege = IPMI_PRIVILEGE_LEVEL_USER;
    session->cipher = (int)cipher;
    if (cipher > 0 &&
        (session->cipher != cipher || !IPMI_CIPHER_SUITE_ID_SUPPORTED(session->cipher)))
        return jt_fail(-EINVAL, "cipher= is not a suite that FreeIPMI has; 3 and 17 are usual");
    if (strlen(session->password) > longest || strlen(url->user) > IPMI_MAX_USER_NAME_LENGTH)
        return jt_fail(-EINVAL, "IPMI allows %d bytes for the user and %zu for the password",
                       IPMI_MAX_USER_NAME_LENGTH, longest);
    if (remote->period_ns > LONGEST_PERIOD_NS)
        return jt_fail(-EINVAL, "period= must be at most 30s, or the BMC ends the session");
    /* Here, as it is not safe for two meters' threads to do at once. */
    if (ipmi_rmcpplus_init() < 0)
        return jt_fail(-ENOTSUP, "FreeIPMI cannot start its cryptography");
    session->address = jt_arena_print(&remote->arena, strchr(url->host, ':') ? "[%s]:%u" : "%s:%u",
                                      url->host, url->port);
    return session->address ? 0 : jt_fail_memory();
}

int jt_ipmi_configure(struct jt_ipmi_session *session, struct jt_remote *remote)
{
    const char *path = *remote->url.path ? remote->url.path : "/dev/ipmi0";

    if (*remote->url.host)
        return configure_lan(session, remote);
    session->device = jt_arena_print(&remote->arena, "%s%s", remote->sysroot, path);
    return session->device ? 0 : jt_fail_memory();
}

static int fail(const struct jt_ipmi_session *session)
{
    const char *why = ipmi_ctx_errormsg(session->context);

    switch (ipmi_ctx_errnum(session->context)) {
    case IPMI_ERR_USERNAME_INVALID:
    case IPMI_ERR_PASSWORD_INVALID:
    case IPMI_ERR_K_G_INVALID:
    case IPMI_ERR_PRIVILEGE_LEVEL_CANNOT_BE_OBTAINED:
    case IPMI_ERR_PASSWORD_VERIFICATION_TIMEOUT: /* IPMI 1.5 meets a wrong one with silence */
        return jt_fail(JT_REJECTED, "the login was rejected: %s", why);
    case IPMI_ERR_BMC_BUSY:
        return jt_fail(JT_BUSY, "%s", why);
    case IPMI_ERR_CONNECTION_TIMEOUT:
    case IPMI_ERR_SESSION_TIMEOUT:
    case IPMI_ERR_DRIVER_TIMEOUT:
        return jt_fail(-ETIMEDOUT, "no answer: %s", why);
    default:
        return jt_fail(-EIO, "%s", why);
    }
}

/* Only through the kernel's driver: FreeIPMI's own would race with it for the BMC's ports. */
static int open_device(struct jt_ipmi_session *session)
{
    if (faccessat(AT_FDCWD, session->device, R_OK | W_OK, AT_EACCESS) < 0)
        return jt_fail(-errno, "cannot open %s: %s", session->device, jt_status_text(-errno));
    if (ipmi_ctx_open_inband(session->context, IPMI_DEVICE_OPENIPMI, true, 0, 0, session->device,
                             IPMI_WORKAROUND_FLAGS_DEFAULT, IPMI_FLAGS_DEFAULT) < 0)
        return jt_fail(-ENODEV, "%s is no IPMI device: %s", session->device,
                       ipmi_ctx_errormsg(session->context));
    return 0;
}

static bool log_in(struct jt_ipmi_session *session, const struct jt_remote *remote, int cipher)
{
    /* FreeIPMI counts its timeout from the last reply, so the longest pause is in it. */
    unsigned silence_ms =
        (unsigned)((remote->period_ns * 3 / 2 + remote->timeout_ns) / JT_MILLISECOND) + 2;
    unsigned resend_ms = (unsigned)(JT_MIN(remote->timeout_ns / 6, JT_SECOND) / JT_MILLISECOND);

    if (!is_version_2(remote))
        return ipmi_ctx_open_outofband(session->context, session->address, remote->url.user,
                                       session->password, IPMI_AUTHENTICATION_TYPE_MD5,
                                       session->privilege, silence_ms, resend_ms,
                                       IPMI_WORKAROUND_FLAGS_DEFAULT, IPMI_FLAGS_DEFAULT) == 0;
    /* The flag names the privilege from the start, as ipmitool does; some BMCs need that. */
    if (ipmi_ctx_open_outofband_2_0(
            session->context, session->address, remote->url.user, session->password, NULL, 0,
            session->privilege, (uint8_t)cipher, silence_ms, resend_ms,
            IPMI_WORKAROUND_FLAGS_OUTOFBAND_2_0_OPEN_SESSION_PRIVILEGE, IPMI_FLAGS_DEFAULT) < 0)
        return false;
    session->cipher = cipher;
    return true;
}

/* The suite is settled before the password is used, so a second try counts against no account. */
static bool suite_was_refused(const struct jt_ipmi_session *session)
{
    int error = ipmi_ctx_errnum(session->context);

    return error == IPMI_ERR_CIPHER_SUITE_ID_UNAVAILABLE ||
           error == IPMI_ERR_BAD_RMCPPLUS_STATUS_CODE;
}

int jt_ipmi_open(struct jt_ipmi_session *session, const struct jt_remote *remote)
{
    session->context = ipmi_ctx_create();
    if (!session->context)
        return jt_fail_memory();
    if (session->device)
        return open_device(session);
    if (log_in(session, remote, session->cipher < 0 ? CIPHER_SHA1_AES : session->cipher))
        return 0;
    if (session->cipher < 0 && suite_was_refused(session) &&
        log_in(session, remote, CIPHER_SHA256_AES))
        return 0;
    return fail(session);
}

void jt_ipmi_close(struct jt_ipmi_session *session)
{
    ipmi_ctx_close(session->context);
    ipmi_ctx_destroy(session->context);
    session->context = NULL;
}

int jt_ipmi_promote(struct jt_ipmi_session *session, const struct jt_remote *remote)
{
    if (session->device || session->privilege == IPMI_PRIVILEGE_LEVEL_ADMIN)
        return 0;
    jt_ipmi_close(session);
    session->privilege++;

    int status = jt_ipmi_open(session, remote);

    if (status != JT_REJECTED)
        return status < 0 ? status : 1;
    jt_ipmi_close(session);
    session->privilege--;
    return jt_ipmi_open(session, remote);
}

int jt_ipmi_ask(struct jt_ipmi_session *session, const struct jt_ipmi_request *request,
                struct jt_ipmi_reply *reply)
{
    uint8_t bytes[2 + sizeof reply->data]; /* the command and the completion code come first */
    bool bridged = request->owner && request->owner != IPMI_SLAVE_ADDRESS_BMC;
    int length = bridged ? ipmi_cmd_raw_ipmb(session->context, request->channel, request->owner,
                                             request->lun, request->network_function,
                                             request->bytes, request->length, bytes, sizeof bytes)
                         : ipmi_cmd_raw(session->context, request->lun, request->network_function,
                                        request->bytes, request->length, bytes, sizeof bytes);

    reply->length = 0;
    if (length < 0 && bridged && ipmi_ctx_errnum(session->context) != IPMI_ERR_SESSION_TIMEOUT)
        return IPMI_COMP_CODE_DESTINATION_UNAVAILABLE;
    if (length < 0)
        return fail(session);
    if (length < 2 || bytes[0] != request->bytes[0])
        return jt_fail(-EPROTO, "the reply is not to the command that was sent");
    if (bytes[1] == IPMI_COMP_CODE_COMMAND_SUCCESS) {
        reply->length = (size_t)length - 2;
        memcpy(reply->data, bytes + 2, reply->length);
    }
    return bytes[1];
}
