/* For this project's other libraries, which run a session inside the measured program. */
#ifndef JT_SESSION_ADOPT_H
#define JT_SESSION_ADOPT_H

#include <jouletap/jouletap.h>

/*
 * From now on this process's markers count in that segment, unless they have one already. Returns
 * the path of the one that they have, or NULL. With a NULL path it only asks.
 */
JTAP_API const char *jt_markers_adopt(const char *segment_path);

#endif
