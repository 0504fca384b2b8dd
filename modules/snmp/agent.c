#include "snmp/agent.h"

#include "common/password.h"
#include "library/base/scope.h"

#include <net-snmp/library/large_fd_set.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>

enum {
    SENDINGS = 3
};

/* Net-SNMP is not thread-safe. Nobody waits with this held, so a dead PDU delays no other. */
static pthread_mutex_t library = PTHREAD_MUTEX_INITIALIZER;

/* Not init_snmp(), which sets the locale, reads MIBs and settings, prints, and writes files. */
static void start_library(void)
{
    /* Version 3 needs one, though no agent sees it. Making one would look up the host's name. */
    static const u_char engine[] = "jouletap";
    netsnmp_session unused;

    netsnmp_register_loghandler(NETSNMP_LOGHANDLER_NONE, LOG_DEBUG);
    snmp_sess_init(&unused);
    netsnmp_container_init_list();
    init_callbacks();
    netsnmp_ds_set_string(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_APPTYPE, "jouletap");
    set_exact_engineID(engine, sizeof engine - 1);
    init_secmod();
    snmp_call_callbacks(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_POST_PREMIB_READ_CONFIG, NULL);
}

static int make_key(const netsnmp_session *settings, const char *password, u_char *key,
                    size_t *length)
{
    if (strlen(password) < USM_LENGTH_P_MIN)
        return jt_fail(-EINVAL, "an SNMP password has at least %d characters", USM_LENGTH_P_MIN);
    if (generate_Ku(settings->securityAuthProto, (u_int)settings->securityAuthProtoLen,
                    (const u_char *)password, strlen(password), key, length) != SNMPERR_SUCCESS)
        return jt_fail(-ENOTSUP, "Net-SNMP cannot make a key with this auth=");
    return 0;
}

static int configure_user(netsnmp_session *settings, struct jt_remote *remote)
{
    int hash = usm_lookup_auth_type(jt_url_option_or(&remote->url, "auth", "SHA"));
    int cipher = usm_lookup_priv_type(jt_url_option_or(&remote->url, "privacy", "AES"));
    const char *password, *privacy_password;
    int status = jt_remote_passwords(remote, JT_SNMP_PASSWORD, &password, JT_SNMP_PRIVACY_PASSWORD,
                                     &privacy_password);

    if (status < 0)
        return status;
    if (hash <= NETSNMP_USMAUTH_NOAUTH)
        return jt_fail(-EINVAL, "auth= must be sha, sha224, sha256, sha384, sha512 or md5");
    if (cipher <= USM_CREATE_USER_PRIV_NONE)
        return jt_fail(-EINVAL, "privacy= must be aes, or another that Net-SNMP has");
    if (!*privacy_password && jt_url_option(&remote->url, "privacy"))
        return jt_fail(-EINVAL, "privacy= needs " JT_SNMP_PRIVACY_PASSWORD
                                ", or a second line in the password-file");
    settings->version = SNMP_VERSION_3;
    settings->securityModel = SNMP_SEC_MODEL_USM;
    settings->securityName = jt_arena_copy(&remote->arena, remote->url.user);
    settings->securityNameLen = strlen(remote->url.user);
    settings->securityLevel = SNMP_SEC_LEVEL_AUTHNOPRIV;
    settings->securityAuthProto = sc_get_auth_oid(hash, &settings->securityAuthProtoLen);
    settings->securityAuthKeyLen = sizeof settings->securityAuthKey;
    status = make_key(settings, password, settings->securityAuthKey, &settings->securityAuthKeyLen);
    if (status < 0 || !*privacy_password)
        return status;
    settings->securityLevel = SNMP_SEC_LEVEL_AUTHPRIV;
    settings->securityPrivProto = sc_get_priv_oid(cipher, &settings->securityPrivProtoLen);
    settings->securityPrivKeyLen = sizeof settings->securityPrivKey;
    return make_key(settings, privacy_password, settings->securityPrivKey,
                    &settings->securityPrivKeyLen);
}

static int configure_community(netsnmp_session *settings, struct jt_remote *remote)
{
    const char *community;

    if (jt_url_option(&remote->url, "auth") || jt_url_option(&remote->url, "privacy"))
        return jt_fail(-EINVAL, "auth= and privacy= are for version 3: snmp://USER@HOST");

    int status = jt_remote_passwords(remote, JT_SNMP_COMMUNITY, &community, NULL, NULL);

    if (status < 0)
        return status;
    settings->version = SNMP_VERSION_2c;
    settings->community = (u_char *)jt_arena_copy(&remote->arena, community);
    settings->community_len = strlen(community);
    return 0;
}

int jt_agent_configure(struct jt_agent *agent, struct jt_remote *remote)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    netsnmp_session *settings = &agent->settings;

    if (!*remote->url.host)
        return jt_fail(-EINVAL, "the URL needs the PDU's address: snmp://HOST");
    agent->remote = remote;
    pthread_once(&once, start_library);
    pthread_mutex_lock(&library);
    snmp_sess_init(settings);
    settings->retries = SENDINGS - 1;
    settings->timeout = (long)(remote->timeout_ns / SENDINGS / JT_MICROSECOND);

    int status = *remote->url.user ? configure_user(settings, remote)
                                   : configure_community(settings, remote);

    pthread_mutex_unlock(&library);
    return status == 0 && remote->arena.exhausted ? jt_fail_memory() : status;
}

static int on_event(int event, netsnmp_session *session, int id, netsnmp_pdu *message,
                    void *context)
{
    struct jt_agent *agent = context;

    (void)session, (void)id;
    if (!agent->waiting || event == NETSNMP_CALLBACK_OP_RESEND)
        return 1;
    if (event != NETSNMP_CALLBACK_OP_RECEIVED_MESSAGE && event != NETSNMP_CALLBACK_OP_SEC_ERROR)
        agent->error =
            event == NETSNMP_CALLBACK_OP_TIMED_OUT ? SNMPERR_TIMEOUT : SNMPERR_BAD_SENDTO;
    else if (message && message->command == SNMP_MSG_REPORT)
        agent->error = snmpv3_get_report_type(message);
    else if (event == NETSNMP_CALLBACK_OP_SEC_ERROR || !message ||
             message->command != SNMP_MSG_RESPONSE || !(agent->reply = snmp_clone_pdu(message)))
        agent->error = SNMPERR_PROTOCOL;
    else
        agent->error = SNMPERR_SUCCESS;
    /* The library takes the agent's time from that report, and asks again. */
    agent->waiting = agent->error == SNMPERR_NOT_IN_TIME_WINDOW;
    return 1;
}

static void await_reply(struct jt_agent *agent)
{
    struct pollfd line = {.fd = snmp_sess_transport(agent->session)->sock, .events = POLLIN};
    int64_t deadline_ns = jt_now(NULL) + agent->remote->timeout_ns;
    int pause_ms = (int)JT_MIN(agent->settings.timeout / 4000 + 1, 100);
    netsnmp_large_fd_set readable;

    netsnmp_large_fd_set_init(&readable, line.fd + 1);
    NETSNMP_LARGE_FD_ZERO(&readable);
    while (agent->waiting && jt_now(NULL) < deadline_ns && !jt_remote_is_closing(agent->remote)) {
        pthread_mutex_unlock(&library);

        bool has_data = poll(&line, 1, pause_ms) > 0;

        pthread_mutex_lock(&library);
        NETSNMP_LARGE_FD_SET(line.fd, &readable);
        if (has_data)
            snmp_sess_read2(agent->session, &readable);
        if (agent->waiting)
            snmp_sess_timeout(agent->session);
    }
    netsnmp_large_fd_set_cleanup(&readable);
}

/* Takes the request over, which is NULL if memory ran out, and sets `error` and `reply`. */
static void exchange(struct jt_agent *agent, netsnmp_pdu *request)
{
    snmp_free_pdu(agent->reply);
    agent->reply = NULL;
    agent->error = SNMPERR_TIMEOUT;
    agent->waiting = true;
    if (request && snmp_sess_async_send(agent->session, request, on_event, agent)) {
        await_reply(agent);
    } else {
        agent->error = request ? snmp_sess_session(agent->session)->s_snmp_errno : SNMPERR_MALLOC;
        agent->error = agent->error ? agent->error : SNMPERR_BAD_SENDTO;
        snmp_free_pdu(request);
    }
    agent->waiting = false;
}

static int refuse(const struct jt_agent *agent)
{
    switch (agent->error) {
    case SNMPERR_TIMEOUT:
        return jt_fail(-ETIMEDOUT, "no answer; a wrong %s gets none either",
                       agent->settings.community ? "community" : "privacy password");
    case SNMPERR_UNKNOWN_USER_NAME:
    case SNMPERR_AUTHENTICATION_FAILURE:
    case SNMPERR_UNSUPPORTED_SEC_LEVEL:
    case SNMPERR_DECRYPTION_ERR:
        return jt_fail(JT_REJECTED, "the login was rejected: %s", snmp_api_errstring(agent->error));
    default:
        return jt_fail(-EIO, "%s", snmp_api_errstring(agent->error));
    }
}

/* The library would do this by itself, but wait for the answer with the lock held. */
static int discover_engine(struct jt_agent *agent)
{
    netsnmp_session *session = snmp_sess_session(agent->session);
    netsnmp_pdu *probe = snmp_pdu_create(SNMP_MSG_GET);

    if (probe) {
        probe->version = SNMP_VERSION_3;
        probe->securityModel = SNMP_SEC_MODEL_USM;
        probe->securityLevel = SNMP_SEC_LEVEL_NOAUTH;
        probe->securityName = strdup("");
    }
    session->flags |= SNMP_FLAGS_DONT_PROBE;
    exchange(agent, probe);
    if (session->securityEngineIDLen == 0 && agent->error == SNMPERR_TIMEOUT)
        return jt_fail(-ETIMEDOUT, "no answer");
    if (session->securityEngineIDLen == 0 || usm_create_user_from_session(session))
        return jt_fail(-EPROTO, "it does not speak SNMP version 3");
    return 0;
}

/* Here, since the library would ask the name server with the lock held. */
static int resolve(char *peer, size_t size, const struct jt_url *url)
{
    struct addrinfo *found;
    char address[NI_MAXHOST];
    int error = getaddrinfo(url->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found);

    if (error == 0) {
        error = getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof address, NULL, 0,
                            NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    if (error)
        return jt_fail(-EHOSTUNREACH, "cannot find its address: %s", gai_strerror(error));
    snprintf(peer, size, strchr(address, ':') ? "udp6:[%s]:%u" : "udp:%s:%u", address, url->port);
    return 0;
}

int jt_agent_open(struct jt_agent *agent)
{
    char peer[128];
    int status = resolve(peer, sizeof peer, &agent->remote->url);

    if (status < 0)
        return status;
    JT_HOLD(&library);
    agent->settings.peername = peer;
    agent->session = snmp_sess_open(&agent->settings);
    agent->settings.peername = NULL;
    if (!agent->session)
        status = jt_fail(-EIO, "%s", snmp_api_errstring(agent->settings.s_snmp_errno));
    else if (agent->settings.version == SNMP_VERSION_3)
        status = discover_engine(agent);
    return status;
}

void jt_agent_close(struct jt_agent *agent)
{
    pthread_mutex_lock(&library);
    if (agent->session)
        snmp_sess_close(agent->session);
    snmp_free_pdu(agent->reply);
    pthread_mutex_unlock(&library);
    agent->session = NULL;
    agent->reply = NULL;
}

static int check_reply(const netsnmp_pdu *reply)
{
    if (reply->errstat == SNMP_ERR_NOERROR)
        return 0;
    if (reply->errstat == SNMP_ERR_AUTHORIZATIONERROR)
        return jt_fail(JT_REJECTED, "access was rejected; it may need a privacy password");
    return jt_fail(reply->errstat == SNMP_ERR_TOOBIG ? -EMSGSIZE : -EIO, "it answers: %s",
                   snmp_errstring((int)reply->errstat));
}

static int ask(struct jt_agent *agent, const struct jt_oid *names, size_t count, size_t following)
{
    pthread_mutex_lock(&library);

    netsnmp_pdu *request = snmp_pdu_create(following ? SNMP_MSG_GETBULK : SNMP_MSG_GET);

    for (size_t i = 0; request && i < count; i++)
        snmp_add_null_var(request, names[i].arcs, names[i].length);
    if (request && following) {
        request->non_repeaters = 0;
        request->max_repetitions = (long)following;
    }
    exchange(agent, request);

    int status = agent->reply ? check_reply(agent->reply) : refuse(agent);

    pthread_mutex_unlock(&library);
    if (agent->reply)
        jt_remote_note_answer(agent->remote);
    return status;
}

static const netsnmp_variable_list *variables_of(const struct jt_agent *agent)
{
    return agent->reply ? agent->reply->variables : NULL;
}

int jt_agent_get(struct jt_agent *agent, const struct jt_oid *names, size_t count,
                 const netsnmp_variable_list **variables)
{
    int status = ask(agent, names, count, 0);

    if (status < 0)
        return status;

    const netsnmp_variable_list *variable = *variables = variables_of(agent);

    for (size_t i = 0; i < count; i++, variable = variable->next_variable)
        if (!variable ||
            snmp_oid_compare(variable->name, variable->name_length, names[i].arcs, names[i].length))
            return jt_fail(-EPROTO, "it answers with other objects than were asked for");
    return 0;
}

int jt_agent_get_after(struct jt_agent *agent, const struct jt_oid *name, size_t count,
                       const netsnmp_variable_list **variables)
{
    int status;

    while ((status = ask(agent, name, 1, count)) == -EMSGSIZE && count > 1)
        count /= 2;
    *variables = status == 0 ? variables_of(agent) : NULL;
    return status;
}
