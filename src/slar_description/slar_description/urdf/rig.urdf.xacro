<?xml version="1.0"?>
<!-- Löwe's training rig: SLAR with one leg of each tripod, and a base that only slides along x. -->
<robot name="slar" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="rig" value="${True}"/>
  <xacro:include filename="slar.urdf.xacro"/>

  <!-- A rigid foot would jam against a base that cannot rise, and the solver's answer to that passes for progress. -->
  <xacro:macro name="sprung_leg" params="name side">
    <xacro:leg name="${name}" x="0" side="${side}"/>
    <link name="${name}_foot">
      <xacro:block xyz="0 0 0" x="0.01" y="0.01" z="0.01" mass="0.002" material="foot"/>
      <collision><geometry><sphere radius="${foot_radius}"/></geometry></collision>
    </link>
    <joint name="${name}_spring" type="prismatic">
      <parent link="${name}_shin"/><child link="${name}_foot"/><origin xyz="0 0 ${-shin}"/><axis xyz="0 0 1"/>
      <limit lower="${-shin}" upper="${shin}" effort="1000" velocity="10"/>
    </joint>
    <!-- The armature keeps so light a foot from sinking into the ground. -->
    <crawlers_spring name="${name}_spring" stiffness="1500" damping="20" armature="0.2"/>
    <crawlers_friction link="${name}_foot" mu="1.0"/>
  </xacro:macro>

  <xacro:sprung_leg name="front_left" side="1"/>
  <xacro:sprung_leg name="front_right" side="-1"/>

  <!-- A foot touches when its knee is below 21°: in the lower two of the four bins. -->
  <crawlers_measure name="rail_height" value="${shin * cos(radians(21)) + foot_radius}"/>
</robot>
