# For `promtool test rules`. Values are a minute apart, so 12000 a step is 200 W, and 600 is 10 tokens a second.
rule_files: [../../../packaging/prometheus/jouletap-token-rules.yml]
tests:
  - interval: 1m
    input_series:
      # Two parts, and two servers, of which one has two models.
      - {series: 'jouletap_host_energy_joules_total{instance="a:9877",basis="components",domain="cpu/0",estimated="false"}', values: 0+12000x10}
      - {series: 'jouletap_host_energy_joules_total{instance="a:9877",basis="components",domain="gpu/0",estimated="false"}', values: 0+24000x10}
      - {series: 'jouletap_host_partial{instance="a:9877",basis="components"}', values: 0+0x10}
      - {series: 'vllm:generation_tokens_total{instance="a:8000",model_name="large"}', values: 0+600x10}
      - {series: 'vllm:generation_tokens_total{instance="a:8000",model_name="small"}', values: 0+600x10}
      - {series: 'sglang:generation_tokens_total{instance="a:30000"}', values: 0+1200x10}
      # A server that is idle.
      - {series: 'jouletap_host_energy_joules_total{instance="b",basis="components",domain="cpu/0",estimated="false"}', values: 0+12000x10}
      - {series: 'jouletap_host_partial{instance="b",basis="components"}', values: 0+0x10}
      - {series: 'llamacpp:tokens_predicted_total{instance="b:8080"}', values: 50+0x10}
      # A pod, whose address is not its node's. A measured GPU is beside an estimate.
      - {series: 'jouletap_host_energy_joules_total{instance="10.0.0.3:9877",host="c",basis="estimate",domain="estimate",estimated="true"}', values: 0+6000x10}
      - {series: 'jouletap_host_energy_joules_total{instance="10.0.0.3:9877",host="c",basis="estimate",domain="gpu/0",estimated="false"}', values: 0+6000x10}
      - {series: 'jouletap_host_partial{instance="10.0.0.3:9877",host="c",basis="estimate"}', values: 0+0x10}
      - {series: 'tgi_request_generated_tokens_sum{instance="10.42.0.7:80",host="c"}', values: 0+600x10}
      # A sensor failed for a while, and two jobs scrape the host.
      - {series: 'jouletap_host_energy_joules_total{job="x",instance="[::1]:9877",basis="node",domain="node",estimated="false"}', values: 0+6000x10}
      - {series: 'jouletap_host_energy_joules_total{job="y",instance="[::1]:9877",basis="node",domain="node",estimated="false"}', values: 0+6000x10}
      - {series: 'jouletap_host_partial{job="x",instance="[::1]:9877",basis="node"}', values: 0+0x7 1 0 0}
      - {series: 'jouletap_host_partial{job="y",instance="[::1]:9877",basis="node"}', values: 0+0x7 1 0 0}
      - {series: 'vllm:generation_tokens_total{instance="[::1]:8000"}', values: 0+600x10}
      # No server.
      - {series: 'jouletap_host_energy_joules_total{instance="e:9877",basis="components",domain="cpu/0",estimated="false"}', values: 0+12000x10}
      - {series: 'jouletap_host_partial{instance="e:9877",basis="components"}', values: 0+0x10}
    promql_expr_test:
      - expr: round(host:jouletap_joules_per_token:ratio_rate5m, 0.125)
        eval_time: 10m
        exp_samples:
          - {labels: '{host="a",basis="components",partial="0"}', value: 15}
          - {labels: '{host="c",basis="estimate",partial="0"}', value: 20}
          - {labels: '{host="[::1]",basis="node",partial="1"}', value: 10}
      - expr: round(basis:jouletap_joules_per_token:ratio_rate5m, 0.125)
        eval_time: 10m
        exp_samples:
          - {labels: '{basis="components",partial="0"}', value: 20}
          - {labels: '{basis="estimate",partial="0"}', value: 20}
          - {labels: '{basis="node",partial="1"}', value: 10}
