<?xml version="1.0"?>
<!-- A simulated flight through both line nodes, in metres, with no camera and no download. -->
<launch>
  <arg name="model" default="starter" description="A model's name or path"/>
  <arg name="anchor" default="depth" description="Where metres come from"/>
  <arg name="rviz" default="true" description="Open RViz"/>

  <include file="$(find-pkg-share thermal_depth)/launch/thermal_lines.launch.xml">
    <arg name="simulate" value="true"/>
    <arg name="rig" value="simulated"/>
  </include>
</launch>
