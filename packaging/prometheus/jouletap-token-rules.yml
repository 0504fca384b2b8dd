# Joules per generated token: the energy of a host, idle power included, over the tokens that its
# inference servers generated. Scrape those beside `jouletap serve --listen`.
#
# Targets are matched by their label `host`, or else by `instance` without its port.
groups:
  - name: jouletap-tokens
    rules:
      # vLLM, SGLang, llama.cpp and Text Generation Inference. Add another server's counter here.
      - record: host:jouletap_generated_tokens:rate5m
        expr: |
          sum by (host) (label_replace(label_join(
              rate(vllm:generation_tokens_total[5m])
            or rate(sglang:generation_tokens_total[5m])
            or rate(llamacpp:tokens_predicted_total[5m])
            or rate(tgi_request_generated_tokens_sum[5m]),
            "host", ";", "host", "instance"),
            "host", "$1$2", "host", "([^;]+);.*|;(.*?)(?::[0-9]+)?"))

      # `partial` is 1 if the total lacked a part at any time in the range.
      - record: host:jouletap_host_energy_joules:rate5m
        expr: |
          sum by (host, basis, partial) (max by (host, basis, partial, domain) (label_replace(label_join(
              rate(jouletap_host_energy_joules_total[5m])
            * ignoring (domain, estimated, partial) group_left (partial)
              count_values without () ("partial", max_over_time(jouletap_host_partial[5m])),
            "host", ";", "host", "instance"),
            "host", "$1$2", "host", "([^;]+);.*|;(.*?)(?::[0-9]+)?")))

      # Absent while a host generates nothing.
      - record: host:jouletap_joules_per_token:ratio_rate5m
        expr: |
          host:jouletap_host_energy_joules:rate5m
          / on (host) group_left () (host:jouletap_generated_tokens:rate5m > 0)

      # Of all hosts that have a server, idle ones too. Unlike totals stay apart.
      - record: basis:jouletap_joules_per_token:ratio_rate5m
        expr: |
          sum without (host) (
              host:jouletap_host_energy_joules:rate5m
              and on (host) host:jouletap_generated_tokens:rate5m)
          / (sum without (host) (
              host:jouletap_host_energy_joules:rate5m * 0
              + on (host) group_left host:jouletap_generated_tokens:rate5m) > 0)
