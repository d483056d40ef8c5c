<?xml version="1.0"?>
<!-- SLAR, a hexapod with two hobby servos a leg. On both sides, a positive shoulder swings the leg forward
     and a positive knee swings the hanging shin outward, which lifts the foot. -->
<robot name="slar" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="body_length" default="0.26"/>
  <xacro:arg name="body_width" default="0.12"/>
  <xacro:arg name="upper_leg_length" default="0.06"/>
  <xacro:arg name="shin_length" default="0.12"/>
  <xacro:arg name="body_mass" default="0.43"/> <!-- plate, battery and electronics, without servos -->
  <xacro:arg name="upper_leg_mass" default="0.015"/>
  <xacro:arg name="shin_mass" default="0.02"/>
  <xacro:arg name="servo" default="MG996R"/>

  <!-- How the real servos differ from the data sheet, as crawl identify measures it. -->
  <xacro:arg name="servo_gain" default="1"/>
  <xacro:arg name="joint_friction" default="0"/>
  <xacro:arg name="command_delay" default="0"/>
  <xacro:arg name="backlash" default="0"/>
  <crawlers_imperfections drive_gain="$(arg servo_gain)" friction="$(arg joint_friction)" delay="$(arg command_delay)"
                          backlash="${radians($(arg backlash))}"/>

  <xacro:property name="rig" default="${False}"/> <!-- see rig.urdf.xacro -->
  <xacro:property name="length" value="$(arg body_length)"/>
  <xacro:property name="width" value="$(arg body_width)"/>
  <xacro:property name="upper" value="$(arg upper_leg_length)"/>
  <xacro:property name="shin" value="$(arg shin_length)"/>
  <xacro:property name="body_mass" value="$(arg body_mass)"/>
  <xacro:property name="model" value="$(arg servo)"/>
  <xacro:property name="foot_radius" value="0.008"/>
  <xacro:property name="standing_knee" value="${radians(20)}"/>

  <!-- Stall torque (N·m), no-load speed (rad/s) and mass (kg); the hobby servos' at 4.8 V, as their sellers give them.
       The rotor's inertia at the horn (kg·m²) and the hobby servos' position gain (1/s) are estimates. -->
  <xacro:property name="servo" value="${dict([
    ('MG996R', dict(stall=0.92, speed=5.8, mass=0.055, rotor=0.003, gain=30)),
    ('MG90S', dict(stall=0.18, speed=10.5, mass=0.0134, rotor=0.0004, gain=30)),
    ('AX-12A', dict(stall=1.5, speed=6.2, mass=0.0546, rotor=0.004, gain=38)),
    ('XL430-W250', dict(stall=1.4, speed=5.97, mass=0.0572, rotor=0.004, gain=30))])[model]}"/>

  <material name="plate"><color rgba="0.15 0.42 0.80 1"/></material>
  <material name="leg"><color rgba="0.86 0.87 0.90 1"/></material>
  <material name="servo"><color rgba="0.16 0.17 0.20 1"/></material>
  <material name="foot"><color rgba="0.95 0.50 0.10 1"/></material>

  <!-- The mass and look of a solid block. -->
  <xacro:macro name="block" params="xyz x y z mass material">
    <inertial>
      <origin xyz="${xyz}"/>
      <mass value="${mass}"/>
      <inertia ixx="${mass * (y**2 + z**2) / 12}" iyy="${mass * (x**2 + z**2) / 12}" izz="${mass * (x**2 + y**2) / 12}"
               ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="${xyz}"/><geometry><box size="${x} ${y} ${z}"/></geometry><material name="${material}"/></visual>
  </xacro:macro>

  <!-- A servo, bolted to `parent` at `case`, whose horn at `horn` turns `child`. It has no current limit. -->
  <xacro:macro name="servo" params="name parent child case horn axis lower upper rest">
    <link name="${name}_servo">
      <xacro:block xyz="0 0 0" x="0.02" y="0.04" z="0.038" mass="${servo['mass']}" material="servo"/>
    </link>
    <joint name="${name}_mount" type="fixed">
      <parent link="${parent}"/><child link="${name}_servo"/><origin xyz="${case}"/>
    </joint>
    <joint name="${name}" type="revolute">
      <parent link="${parent}"/><child link="${child}"/><origin xyz="${horn}"/><axis xyz="${axis}"/>
      <limit lower="${radians(lower)}" upper="${radians(upper)}" effort="${servo['stall']}" velocity="${servo['speed']}"/>
    </joint>
    <crawlers_servo name="${name}" servo="${model}" mode="position"
                    stall_torque="${servo['stall']}" hold_torque="${servo['stall'] / 5}" no_load_speed="${servo['speed']}"
                    rotor_inertia="${servo['rotor']}" position_gain="${servo['gain']}" integral_rate="0" rest="${radians(rest)}"/>
  </xacro:macro>

  <!-- `side` is 1 on the left and -1 on the right. -->
  <xacro:macro name="leg" params="name x side">
    <link name="${name}_upper">
      <xacro:block xyz="0 ${side * upper / 2} 0" x="0.024" y="${upper}" z="0.008" mass="$(arg upper_leg_mass)" material="leg"/>
    </link>
    <link name="${name}_shin">
      <xacro:block xyz="0 0 ${-shin / 2}" x="0.012" y="0.008" z="${shin}" mass="$(arg shin_mass)" material="leg"/>
      <visual>
        <origin xyz="0 0 ${-shin}"/><geometry><sphere radius="${foot_radius}"/></geometry><material name="foot"/>
      </visual>
      <xacro:unless value="${rig}">
        <collision>
          <origin xyz="0 0 ${-shin}"/><geometry><sphere radius="${foot_radius}"/></geometry>
        </collision>
        <collision>
          <origin xyz="0 0 ${0.01 - shin / 2}"/><geometry><cylinder radius="0.006" length="${shin - 0.02}"/></geometry>
        </collision>
      </xacro:unless>
    </link>
    <crawlers_friction link="${name}_shin" mu="1.0"/>
    <xacro:servo name="${name}_shoulder" parent="base_link" child="${name}_upper"
                 case="${x} ${side * (width / 2 - 0.012)} 0.023" horn="${x} ${side * width / 2} 0"
                 axis="0 0 ${-side}" lower="-40" upper="40" rest="0"/>
    <crawlers_drive name="${name}_shoulder" turn_lever="${-side * (width / 2 + upper + shin * sin(standing_knee))}"/>
    <xacro:servo name="${name}_knee" parent="${name}_upper" child="${name}_shin"
                 case="0 ${side * (upper - 0.01)} 0.008" horn="0 ${side * upper} 0" axis="${side} 0 0" lower="0" upper="60" rest="60"/>
  </xacro:macro>

  <link name="base_link">
    <xacro:block xyz="0 0 0" x="${length}" y="${width}" z="0.008" mass="${body_mass * 0.4}" material="plate"/>
    <xacro:unless value="${rig}">
      <collision><geometry><box size="${length} ${width} 0.008"/></geometry></collision>
    </xacro:unless>
  </link>
  <crawlers_friction link="base_link" mu="0.3"/>

  <link name="battery">
    <xacro:block xyz="0 0 0" x="0.1" y="0.045" z="0.028" mass="${body_mass * 0.6}" material="foot"/>
  </link>
  <joint name="battery_mount" type="fixed">
    <parent link="base_link"/><child link="battery"/><origin xyz="0 0 0.018"/>
  </joint>

  <link name="imu_link"/>
  <joint name="imu_mount" type="fixed"><parent link="base_link"/><child link="imu_link"/></joint>

  <xacro:unless value="${rig}">
    <xacro:leg name="front_left" x="${length / 2 - 0.01}" side="1"/>
    <xacro:leg name="middle_left" x="0" side="1"/>
    <xacro:leg name="rear_left" x="${0.01 - length / 2}" side="1"/>
    <xacro:leg name="front_right" x="${length / 2 - 0.01}" side="-1"/>
    <xacro:leg name="middle_right" x="0" side="-1"/>
    <xacro:leg name="rear_right" x="${0.01 - length / 2}" side="-1"/>

    <!-- At a full stride, neighbours' shins would cross. -->
    <crawlers_collision first="front_left_shin" second="middle_left_shin"/>
    <crawlers_collision first="middle_left_shin" second="rear_left_shin"/>
    <crawlers_collision first="front_right_shin" second="middle_right_shin"/>
    <crawlers_collision first="middle_right_shin" second="rear_right_shin"/>

    <crawlers_measure name="standing_height" value="${shin * cos(standing_knee) + foot_radius}"/>
  </xacro:unless>

  <!-- With the feet furthest out: how fast an unloaded shoulder moves one, and the swing at which neighbours' are level. -->
  <xacro:property name="reach" value="${upper + shin * sin(radians(60))}"/>
  <crawlers_measure name="top_speed" value="${servo['speed'] * reach}"/>
  <crawlers_measure name="free_swing" value="${asin(min((length / 2 - 0.01) / 2 / reach, sin(radians(40))))}"/>
  <crawlers_measure name="leg_spacing" value="${length / 2 - 0.01}"/>
  <crawlers_measure name="standing_knee" value="${standing_knee}"/>
</robot>
