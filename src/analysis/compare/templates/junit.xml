<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="accelbench {{command}}" tests="{{tests}}" failures="{{failures}}" errors="{{errors}}" skipped="{{skipped}}">
{{#cases}}
    <testcase classname="accelbench.{{kind}}" name="{{name}}">
{{#element}}
      <{{.}} message="{{detail}}"/>
{{/element}}
      <system-out>{{outcome}}: {{detail}}</system-out>
    </testcase>
{{/cases}}
    <system-out>{{table}}</system-out>
  </testsuite>
</testsuites>
