jouletap_find_optional(NETSNMP FEATURE "SNMP" LIBRARY_NAMES netsnmp FUNCTION usm_lookup_priv_type
                       HEADER net-snmp/net-snmp-config.h net-snmp/net-snmp-includes.h)
if(NETSNMP_FOUND)
  jouletap_add_meter(snmp COMPONENT snmp SOURCES snmp.c agent.c makers.c survey.c values.c
                     LIBRARIES optional::NETSNMP)
endif()
